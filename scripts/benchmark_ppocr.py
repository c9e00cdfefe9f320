"""Print the text that PP-OCRv6 small recognizes in each line image. `benchmark.py --ppocr-python` runs this script.

It needs `rapidocr` and `onnxruntime`, in a virtual environment of their own, since `rapidocr` installs a second OpenCV.
"""

import os
import sys
from importlib.resources import files

# ONNX Runtime reads this variable when it is imported.
os.environ["ORT_DISABLE_TELEMETRY"] = "1"

from rapidocr import RapidOCR  # type: ignore[import-not-found]


def main() -> None:
    params = {
        # With a path, a missing model is an error rather than a download.
        "Rec.model_path": str(files("rapidocr") / "models" / "PP-OCRv6_rec_small.onnx"),
        "EngineConfig.onnxruntime.intra_op_num_threads": len(os.sched_getaffinity(0)),
        "Global.log_level": "error",
    }
    engine = RapidOCR(params=params)
    for image_path in sys.argv[1:]:
        print(*engine(image_path, use_det=False, use_cls=False).txts)


if __name__ == "__main__":
    main()
