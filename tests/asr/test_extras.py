import shlex

from packaging.requirements import Requirement

from asr.extras import advice


def test_the_install_line_names_every_package_of_the_extra_and_not_the_project():
    pip, install, *wanted = shlex.split(advice("onnx_ir.passes").split("`")[1])
    names = {Requirement(each).name for each in wanted}
    assert (pip, install) == ("pip", "install")
    assert {"torch", "onnx-ir", "librosa"} <= names
    assert not {"auricle", "onnxruntime", "pytest"} & names


def test_a_module_that_no_extra_provides_gets_no_advice():
    assert advice("numpy") is advice("pytest") is None
