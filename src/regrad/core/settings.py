"""YAML files that people type, read into checked models."""

import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, ValidationInfo, field_validator, model_validator
from ruamel.yaml import YAML
from ruamel.yaml.error import YAMLError

from regrad.core.errors import InputError

MAX_FILE_BYTES = 1_000_000


def read_yaml(path: Path) -> Any:
    """The file's content. A key given twice is an error, since either value could be the intended one."""
    try:
        if path.stat().st_size > MAX_FILE_BYTES:
            raise InputError(f"{path} is larger than {MAX_FILE_BYTES // 1_000_000} MB")
        return YAML(typ="safe", pure=True).load(path.read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid YAML: {' '.join(str(error).split())[:300]}") from error


class Settings(BaseModel):
    """A section of such a file. Unknown keys are refused, because a misspelt limit must not be ignored."""

    model_config = ConfigDict(frozen=True, extra="forbid", allow_inf_nan=False)

    @model_validator(mode="before")
    @classmethod
    def _suggest_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping) and cls.model_config["extra"] == "forbid":
            for key in data:
                if key not in cls.model_fields:
                    (nearest,) = difflib.get_close_matches(str(key).lower(), cls.model_fields, n=1, cutoff=0)
                    raise ValueError(f"unknown key '{key}'; the nearest valid key is '{nearest}'")
        return data

    @field_validator("*", mode="before")
    @classmethod
    def _refuse_truth_as_number(cls, value: Any, field: ValidationInfo) -> Any:
        if isinstance(value, bool) and cls.model_fields[field.field_name or ""].annotation is not bool:
            raise ValueError(f"{str(value).lower()} is not a number or a name")
        return value

    @classmethod
    def read(cls, path: Path) -> Self:
        if not isinstance(content := read_yaml(path), Mapping):
            raise InputError(f"{path} is empty, or is not a list of `key: value` lines")
        try:
            return cls.model_validate(content)
        except ValidationError as error:
            raise InputError(f"{path}: {faults(error)}") from error


def faults(error: ValidationError) -> str:
    return "; ".join(
        f"{'.'.join(map(str, fault['loc'])) or 'top level'}: {fault['msg'].removeprefix('Value error, ')}"
        for fault in error.errors()[:5]
    )
