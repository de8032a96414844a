"""Reading REGRAD's pickled dicts of arrays without being able to run code.

No class or function that a pickle names is ever imported. The few that NumPy's arrays need are stand-ins that only
collect their arguments, and the arrays are then built from those here.
"""

import io
import pickle
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from regrad.core.arrays import Array
from regrad.core.errors import InputError


class _Stub:
    def __init__(self, *arguments: Any) -> None:
        self.arguments = arguments
        self.state: Any = None

    def __setstate__(self, state: Any) -> None:
        self.state = state


class _Dtype(_Stub):
    def build(self) -> np.dtype[Any]:
        dtype = np.dtype(str(self.arguments[0]))
        if dtype.kind not in "biuf":
            raise ValueError(f"it holds an array of {dtype}, and only numbers are allowed")
        return dtype.newbyteorder(self.state[1])


class _Array(_Stub):
    def build(self) -> Array:
        _, shape, dtype, is_fortran, data = self.state
        return np.frombuffer(data, dtype.build()).reshape(shape, order="F" if is_fortran else "C")


class _BufferedArray(_Stub):
    def build(self) -> Array:
        data, dtype, shape, order = self.arguments[:4]
        return np.frombuffer(data, dtype.build()).reshape(shape, order=order)


class _Unpickler(pickle.Unpickler):
    STAND_INS: ClassVar = {
        "_reconstruct": _Array,
        "_frombuffer": _BufferedArray,
        "ndarray": _Stub,
        "dtype": _Dtype,
        "scalar": _Stub,
    }

    def find_class(self, module: str, name: str) -> Any:
        if module.partition(".")[0] == "numpy" and name in self.STAND_INS:
            return type(name, (self.STAND_INS[name],), {})  # a class of its own, so a file cannot alter the shared one
        if (module, name) == ("_codecs", "encode"):  # how protocol 2 writes bytes
            return lambda text, _: str.encode(text, "latin1")
        raise ValueError(f"it names {module}.{name}, and only arrays of numbers are allowed")


def load_arrays(path: Path) -> dict[str, Array]:
    try:
        content = _Unpickler(io.BytesIO(path.read_bytes())).load()
        return {key: value.build() for key, value in content.items() if isinstance(value, _Array | _BufferedArray)}
    except Exception as error:  # a damaged pickle can raise anything
        raise InputError(f"cannot read {path}: {error}") from error
