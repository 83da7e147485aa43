import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from lcl_core.data.findings import Findings
from lcl_core.data.records import Boxes
from lcl_core.imaging.picture import Crop, Facts


@given(st.integers(0, 9999), st.integers(20, 400), st.sampled_from([0.05, 0.5, 0.9]))
def test_a_mask_is_where_the_whole_enlarged_map_reaches_the_threshold(seed, height, least):
    rng = np.random.default_rng(seed)
    maps = (rng.random((1, 64, 64)) ** rng.uniform(1, 3000)).astype(np.float32)
    crop = Crop((7.4, 2.6, height + 17.0, height - 1.0), (0, 10, 128, 118))
    findings = Findings(
        Boxes.certain([]), maps, Facts("", "", height + 30, height, crop, None), 128
    )
    whole = findings.in_original(0)
    differs = np.asarray(findings.mask(0, least)) != (whole >= least)
    assert not (differs & (np.abs(whole - least) > 1e-4)).any()
