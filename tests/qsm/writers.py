"""Write one model in each format, as the tools do."""

import h5py
import numpy as np
import pandas as pd
from scipy.io import savemat

from die1va_dask.qsm.measures.branches import trace_skeleton

TREEQSM_HEADER = (
    "radius (m)\tlength (m)\tstart_point\taxis_direction\tparent\textension\tbranch\t"
    "branch_order\tposition_in_branch\tmad\tSurfCov\tadded\tUnmodRadius (m)"
)


def cylinder_struct(qsm):
    return {
        "radius": qsm.radius,
        "length": qsm.length,
        "start": qsm.start,
        "axis": qsm.axis,
        "parent": (qsm.parent + 1).astype(np.uint16),
        "extension": (trace_skeleton(qsm).successor + 1).astype(np.uint16),
        "branch": (qsm.branch + 1).astype(np.uint16),
        "BranchOrder": qsm.order.astype(np.uint8),
        "added": np.zeros(len(qsm.radius), bool),
    }


def matrix(qsm, tail="branch BranchOrder other added"):
    fields = cylinder_struct(qsm) | {"other": np.full(len(qsm.radius), 7)}
    names = f"radius length start axis parent extension {tail}".split()
    return np.column_stack([fields[name] for name in names])


def record(qsm, name="P", tree=1):
    return {"cylinder": cylinder_struct(qsm), "rundata": {"inputs": {"name": name, "tree": tree}}}


def write_mat(path, variables, compressed=False):
    with path.open("wb") as file:
        savemat(file, variables, oned_as="column", do_compression=compressed)


def write_struct_array(path, records):
    array = np.array([tuple(each.values()) for each in records], [(k, object) for k in records[0]])
    write_mat(path, {"OptQSM": array[None]})


def write_mat73(path, records):
    def put(group, name, value):
        if isinstance(value, dict):
            node, kind = group.create_group(name), "struct"
            for key, member in value.items():
                put(node, key, member)
        elif isinstance(value, str):
            codes = np.array([[ord(letter)] for letter in value], np.uint16)
            node, kind = group.create_dataset(name, data=codes), "char"
        else:
            data = np.atleast_2d(np.asarray(value, float).T)
            node, kind = group.create_dataset(name, data=data, compression="gzip"), "double"
        node.attrs["MATLAB_class"] = np.bytes_(kind)
        return node

    with h5py.File(path, "w", userblock_size=512) as file:
        array = put(file, "QSM", records[0] if len(records) == 1 else {})
        for key in records[0] if len(records) > 1 else ():
            store = file.require_group("#refs#")
            links = [[put(store, f"{key}{i}", each[key]).ref] for i, each in enumerate(records)]
            array.create_dataset(key, data=links, dtype=h5py.ref_dtype)
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\2IM")


def _treeqsm_20(path, qsm):
    c = cylinder_struct(qsm)
    names = {"Rad": "radius", "Len": "length", "Sta": "start", "Axe": "axis", "CPar": "parent"}
    extras = {"BoC": matrix(qsm)[:, 10:13], "CExt": c["extension"], "P": np.ones((50, 3))}
    write_mat(path, {old: c[new] for old, new in names.items()} | extras)


def _treeqsm_24_text(path, qsm, first_row=1):
    rows = matrix(qsm, "branch BranchOrder other other other added radius")
    rows[:, 8:11] += first_row - 1
    rows[:, 9] = np.maximum(rows[:, 9], 0)
    np.savetxt(path, rows, delimiter="\t", header=TREEQSM_HEADER, comments="")


def _raycloud(path, qsm):
    ends = qsm.start + qsm.length[:, None] * qsm.axis
    nodes = [(*qsm.start[0], 0.1, -1), *np.column_stack([ends, qsm.radius, qsm.parent + 1])]
    line = ", ".join(",".join(f"{value:.17g}" for value in node) for node in nodes)
    path.write_text(f"# Tree file.\nheight, x,y,z,radius,parent_id\n12.5, {line}\n")


def table(qsm, ids=None, no_parent=-1):
    """The documented minimal CSV, with its optional columns."""
    ids = np.arange(len(qsm.radius)) if ids is None else ids
    vectors = {"start": qsm.start, "end": qsm.start + qsm.length[:, None] * qsm.axis}
    return pd.DataFrame(
        {"id": ids, "parent": np.where(qsm.parent < 0, no_parent, ids[qsm.parent])}
        | {f"{name}_{a}": v[:, i] for name, v in vectors.items() for i, a in enumerate("xyz")}
        | {"radius": qsm.radius, "branch": qsm.branch, "order": qsm.order}
    )


def _dialect(headers, *, first_id=0, stem_order=0, separator=",", **constants):
    def write(path, qsm):
        ids = first_id + 2 * np.arange(len(qsm.radius))
        frame = table(qsm, ids, no_parent=0 if first_id else -1)
        frame["order"] += stem_order
        frame.columns = headers.split(",")
        frame = frame.assign(**constants).sample(frac=1, random_state=0)
        frame.to_csv(path, sep=separator, index=False)

    return write


def treeml_table(qsm, tree):
    frame = table(qsm, 1 + np.arange(len(qsm.radius)), 0).drop(columns=["end_x", "end_y", "end_z"])
    names = {"id": "cylinderID", "parent": "parentCyID", "branch": "branchID"}
    frame[["axis_x", "axis_y", "axis_z"]] = qsm.axis
    frame = frame.rename(columns=names | {"order": "branchOrder"})
    return frame.assign(length=qsm.length, treeID=tree, addedVirtual="false")


_ENDS = "startX,startY,startZ,endX,endY,endZ"
# Keyed by the format's name, and then a variant's.
WRITERS = {
    "treeqsm-2.0": _treeqsm_20,
    "treeqsm": lambda path, qsm: write_mat(path, {"any": record(qsm), "beside": np.eye(3)}),
    "treeqsm compressed": lambda path, qsm: write_mat(path, {"QSM": record(qsm)}, True),
    "treeqsm fields": lambda path, qsm: write_mat(path, record(qsm)),
    "treeqsm cell": lambda path, qsm: write_mat(path, {"c": np.array([record(qsm)], object)}),
    "treeqsm 7.3": lambda path, qsm: write_mat73(path, [record(qsm)]),
    "treeqsm-matrix": lambda path, qsm: write_mat(path, {"CylData": matrix(qsm)}),
    "treeqsm-text 14": lambda path, qsm: np.savetxt(path, matrix(qsm), delimiter="\t"),
    "treeqsm-text spaces": lambda path, qsm: np.savetxt(path, matrix(qsm), fmt="%26.17e"),
    "treeqsm-text 15": lambda path, qsm: np.savetxt(
        path, matrix(qsm, "added radius branch BranchOrder other"), delimiter="\t", newline="\r\n"
    ),
    "treeqsm-text 2.4": _treeqsm_24_text,
    "pytlidar": lambda path, qsm: _treeqsm_24_text(path, qsm, first_row=0),
    "simpletree": _dialect(
        f" cylinder_ID, cylinder_parent_ID,{_ENDS},radius,branch_ID,branch_order",
        separator=";",
        ID="oak.ply",
    ),
    "simpleforest": _dialect(f" ID, parentID,{_ENDS}, radius, segmentID, branchOrder", branchID=0),
    "treeml": lambda path, qsm: treeml_table(qsm, 4)[::-1].to_csv(path, index=False),
    "archi": _dialect(
        f"cyl_ID,parent_ID,{_ENDS},radius_cyl,axis_ID,branching_order", first_id=1, stem_order=1
    ),
    "arbor": _dialect(
        f"cyl_ID,parent_ID,{_ENDS},radius,axis_ID,branch_order", first_id=-7, stem_order=1
    ),
    "cylinder-csv": lambda path, qsm: table(qsm).to_csv(path, index=False),
    "raycloudtools": _raycloud,
}
