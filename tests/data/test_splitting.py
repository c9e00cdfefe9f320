from hypothesis import given
from hypothesis import strategies as st

from netra_ocr.data import LabeledSample
from netra_ocr.data.splitting import split_samples
from netra_ocr.data.validation import ValidatedSample

IMAGE_IDS = st.lists(st.integers(0, 30), min_size=2).filter(lambda image_ids: len(set(image_ids)) > 1)


@given(image_ids=IMAGE_IDS, seed=st.integers(0, 9))
def test_split_samples_partitions_by_image_regardless_of_order(image_ids, seed):
    validated_samples = [
        ValidatedSample(LabeledSample(str(index), bytes([image_id]), "a"), str(image_id), [])
        for index, image_id in enumerate(image_ids)
    ]
    splits = split_samples(validated_samples, seed)
    assert splits.train
    assert splits.validation
    assert len(splits.train) + len(splits.validation) == len(image_ids)
    assert {sample.image for sample in splits.train}.isdisjoint(sample.image for sample in splits.validation)
    assert set(split_samples(validated_samples[::-1], seed).validation) == set(splits.validation)
