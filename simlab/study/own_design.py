"""Read a study's regressors and clusters from the user's data file."""

import logging
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from simlab.checks import listed
from simlab.kernels.jit import Array
from simlab.study.keys import Data


class OwnDesign(NamedTuple):
    """The complete rows of the columns that the table [data] names."""

    source: str  # in words
    regressors: dict[str, Array]
    clusters: Any
    absorb: list[Any]


def read_own_design(data: Data, folder: Path) -> OwnDesign:
    """Read the file, whose path starts from `folder`. Text becomes a 0/1 column for each level."""
    from simlab.data import files
    from simlab.data.rows import complete_rows

    path, factors = folder / Path(data.file).expanduser(), [*filter(None, [data.cluster])]
    factors += data.absorb
    table = files.read(
        path if path.exists() or path.suffix else data.file,  # or a built-in table
        [*data.columns, *factors],
        **data.model_dump(include={"sheet", "decimal", "na", "encoding"}),
    )
    columns = {name: table.column(name) for name in data.columns}
    labels = {name: table.labels(name) for name in factors}
    keep, _, sentence = complete_rows(table, [*columns.values(), *labels.values()])
    for note in sentence, *dict.fromkeys(table.notes):
        logging.getLogger("simlab").info(f"{path.name}: {note}")

    regressors: dict[str, Array] = {}
    for name, column in columns.items():
        if isinstance(kept := column[keep], np.ndarray):
            regressors[name] = kept
        else:
            levels = kept.remove_unused_categories().categories[1:]
            regressors |= {f"{name}[{level}]": np.asarray(kept == level, float) for level in levels}
    codes = {name: column.codes[keep] for name, column in labels.items()}
    absorb = [codes[name] for name in data.absorb]
    roles = [f"clusters by {data.cluster}"] * bool(data.cluster)
    roles += [f"effects for {listed(data.absorb)}"] * bool(data.absorb)
    source = ", with ".join(filter(None, [path.name, " and ".join(roles)]))
    return OwnDesign(source, regressors, codes.get(data.cluster or ""), absorb)
