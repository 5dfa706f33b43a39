"""`asr devices`."""

from asr.audio import portaudio
from asr.errors import AuricleError
from asr.models.architecture import SATURATION_GRAPH
from asr.models.weights import safe_weight_bits
from asr.runtime import Device, Graph, Hardware, usable_cores


def devices() -> None:
    """Show what models can run on, the fix if CUDA is not usable, and the microphones.

    Example: asr devices
    """
    from importlib.metadata import packages_distributions

    import onnxruntime  # Only after asr.runtime has turned its telemetry off.

    packages = sorted(set(packages_distributions().get("onnxruntime", [])))
    print(f"Runtime: {' and '.join(packages)} {onnxruntime.__version__}")
    print(f"Providers: {', '.join(onnxruntime.get_available_providers())}")
    print(f"CPU: {usable_cores()} cores for this process, {safe_weight_bits()}-bit weights")
    if len(packages) > 1:
        print("Warning: these packages overwrite each other; uninstall them all, then install one")
    print(_cuda())
    print("Microphones (--mic takes a number, or part of a name):")
    for line in _microphones():
        print(f"  {line}")


def _cuda() -> str:
    """Listing CUDA proves nothing; loading a graph on it does."""
    try:
        Graph(SATURATION_GRAPH, Hardware(1, Device.CUDA))
    except AuricleError as error:
        return str(error)
    return "CUDA is usable, and --device auto takes it"


def _microphones() -> list[str]:
    try:
        found = portaudio.inputs()
    except AuricleError as error:
        return [str(error)]
    return [f"{each.number}  {each.name}{'  (default)' * each.is_default}" for each in found] or ["none found"]
