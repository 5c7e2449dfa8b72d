"""`make opacus` runs it, with a Python that has PyTorch and Opacus."""

import numpy as np
import pytest
import weft
from federation import ANY_UNIT, TRAINING, make_federation, run_round


@pytest.mark.opacus
def test_opacus_gives_each_patients_gradient(tmp_path, binary):
    federation = make_federation(tmp_path, 3, trainings=ANY_UNIT)
    import opacus
    import torch

    torch.manual_seed(1)
    inputs, targets = torch.randn(400, 3), torch.randn(400, 1)
    module = torch.nn.Sequential(torch.nn.Linear(3, 4), torch.nn.Tanh(), torch.nn.Linear(4, 1))
    module[0].bias.requires_grad = False
    trained = {name: tensor for name, tensor in module.named_parameters() if tensor.requires_grad}

    def loss(model, patients):
        return torch.nn.functional.mse_loss(model(inputs[patients]), targets[patients])

    def clipped(patient):
        gradients = torch.autograd.grad(loss(module, [patient]), list(trained.values()))
        gradient = torch.cat([it.flatten() for it in gradients])
        return gradient / max(1, gradient.norm())

    wanted = torch.stack([clipped(patient) for patient in range(400)]).mean(0).numpy()
    wrapped = opacus.GradSampleModule(module)
    arrays = {name: list(it.shape) for name, it in trained.items()}
    training = TRAINING | {"unit": "patient", "rounds": 1, "min_clients": 3, "arrays": arrays}
    update = weft.PerPatient.from_opacus(wrapped, 400, lambda patients: loss(wrapped, patients))
    mean = run_round(federation, training, 0, [update] * 3).mean
    assert np.concatenate([mean[name].ravel() for name in trained]) == pytest.approx(wanted, abs=0.001)
