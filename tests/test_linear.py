import copy

import pytest
import torch

from loregym.linear import quickened, training_loop


@pytest.mark.parametrize("shape", [(3,), (600,), (20, 30)])
def test_a_quickened_network_gives_the_same_values_and_gradients(shape):
    torch.manual_seed(0)
    plain = torch.nn.Sequential(
        torch.nn.Linear(256, 256), torch.nn.Tanh(), torch.nn.Linear(256, 256, False)
    )
    quick, inputs = quickened(copy.deepcopy(plain)), torch.randn(*shape, 512)[..., ::2]
    for network in (plain, quick):
        network(inputs).square().mean().backward()
    torch.testing.assert_close(quick(inputs), plain(inputs))
    for ours, theirs in zip(quick.parameters(), plain.parameters(), strict=True):
        torch.testing.assert_close(ours.grad, theirs.grad)
    assert quick.state_dict().keys() == plain.state_dict().keys()


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() != "AVX512", reason="needs AVX-512")
def test_bf16_rounds_only_what_takes_gradients():
    torch.manual_seed(0)
    plain, inputs = torch.nn.Linear(256, 256), torch.randn(600, 256)
    quick = quickened(copy.deepcopy(plain), "bf16")
    with torch.no_grad():
        torch.testing.assert_close(quick(inputs), plain(inputs))
    for network in (plain, quick):
        network(inputs).square().mean().backward()
    error = (quick.weight.grad - plain.weight.grad).norm() / plain.weight.grad.norm()
    assert 1e-4 < error < 2**-7  # bf16 keeps 8 bits
    assert quick.weight.dtype is quick(inputs).dtype is torch.float32


def test_quickening_keeps_the_parameters_and_draws_no_random_numbers():
    network = torch.nn.Sequential(torch.nn.Linear(4, 4), torch.nn.Linear(4, 4, bias=False))
    before = dict(network.named_parameters())
    generator = torch.get_rng_state()
    assert quickened(network) is network
    assert torch.equal(torch.get_rng_state(), generator)
    assert list(map(id, network.parameters())) == list(map(id, before.values()))


@pytest.mark.skipif(torch.backends.cpu.get_cpu_capability() != "AVX512", reason="needs AVX-512")
def test_a_training_loop_rounds_its_rollouts_as_it_rounds_its_updates():
    torch.manual_seed(0)
    layers = (torch.nn.Linear(256, 256), torch.nn.ReLU(), torch.nn.Linear(256, 8))
    plain, inputs = torch.nn.Sequential(*layers), torch.randn(600, 256)
    quick = quickened(copy.deepcopy(plain), "bf16")
    in_update = quick(inputs)
    with torch.no_grad():
        with training_loop():
            assert torch.equal(quick(inputs), in_update)
        torch.testing.assert_close(quick(inputs), plain(inputs))
    torch.testing.assert_close(in_update, plain(inputs), atol=0.01, rtol=0)
