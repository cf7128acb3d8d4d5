site_name: loregym
site_description: Gymnasium environments and agents for reinforcement learning on real text
use_directory_urls: false # so that the built pages also open as files
exclude_docs: "*.py"
hooks: [docs/hooks.py]
watch: [loregym, CONTRIBUTING.md, CHANGELOG.md]

theme:
  name: material
  font: false # The theme would fetch its fonts from another host.
  features: [content.code.copy, navigation.footer, navigation.sections, search.highlight]

validation:
  omitted_files: warn
  unrecognized_links: warn
  anchors: warn

markdown_extensions:
  - pymdownx.highlight
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [.]
          options:
            heading_level: 3
            line_length: 80
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            show_root_heading: true
            show_signature_annotations: true
            show_source: false

nav:
  - Start here: index.md
  - Guides:
      - guides/episode.md
      - guides/sb3.md
      - guides/your_own.md
      - guides/annotations.md
      - guides/asking.md
      - guides/bestiary.md
      - guides/language_models.md
      - guides/leaderboard.md
      - glossary.md
  - Reference:
      - The envs:
          - reference/envs/extraction.md
          - reference/envs/extraction-query.md
          - reference/envs/weapon.md
          - reference/envs/bestiary.md
          - reference/envs/bandit.md
      - reference/events.md
      - reference/asking.md
      - reference/corpora.md
      - reference/nested.md
      - reference/nethack.md
      - reference/wiki.md
      - reference/gail.md
      - reference/demonstrations.md
      - reference/training.md
      - reference/mistakes.md
      - reference/extractors.md
      - reference/extract.md
      - reference/answers.md
      - reference/suggest.md
      - reference/spacy.md
      - reference/text.md
      - reference/leaderboard.md
      - reference/formats.md
      - api.md
  - Measurements:
      - results.md
      - speed.md
      - The leaderboard: repository/experiments/results/leaderboard/leaderboard.md
  - The project:
      - architecture.md
      - repository/CONTRIBUTING.md
      - repository/CHANGELOG.md
