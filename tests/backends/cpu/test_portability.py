"""The step is generic LLVM, so it compiles for a processor that is not here."""

import re

import llvmlite.binding as llvm
import numba
import numpy as np
import pytest

from spectralgcn._backends.cpu.native import step


def test_the_step_compiles_to_arm_vector_instructions(monkeypatch):
    llvm.initialize_all_targets()
    llvm.initialize_all_asmprinters()
    triple = "aarch64-unknown-linux-gnu"
    try:
        arm = llvm.Target.from_triple(triple).create_target_machine()
    except RuntimeError:
        pytest.skip("this build of llvmlite has no Arm target")

    def uncached(function, arguments, *_):
        # Cached code cannot be inspected, and Numba's reference counts are already lowered to x86.
        return numba.njit(tuple(arguments), error_model="numpy", _nrt=False)(function)

    monkeypatch.setattr(step, "compile_loop", uncached)
    loop = step.compile_sweeps.__wrapped__(np.dtype(np.float64), 16, True)
    source = loop.inspect_llvm(loop.signatures[0])
    assert "llvm.x86" not in source
    module = llvm.parse_assembly(re.sub(r'"target-(cpu|features)"="[^"]*"', "", source))
    module.triple, module.data_layout = triple, str(arm.target_data)
    assembly = arm.emit_assembly(module)
    for instruction in (r"fmla\s+v\d+\.2d", "prfm", "ldar"):
        assert re.search(instruction, assembly)
