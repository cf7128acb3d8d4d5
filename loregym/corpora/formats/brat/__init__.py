"""The standoff formats of brat and of the BioNLP shared tasks, and brat's configuration."""
