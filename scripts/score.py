"""Print a model's scores on labeled lines or pages, using the code of `netra-ocr evaluate`. No files are written."""

import argparse
from collections.abc import Sequence
from pathlib import Path

from netra_ocr import DEFAULT_MODEL
from netra_ocr.evaluation.comparison import evaluate_engines
from netra_ocr.evaluation.metric import compute_cer, compute_exact_match
from netra_ocr.evaluation.netra_engine import NetraEngine
from netra_ocr.evaluation.report import format_text_report
from netra_ocr.evaluation.test_sets import EvaluationSet, load_test_set


def print_line_scores(test_set: EvaluationSet, model: str, decoders: Sequence[str]) -> None:
    """Print the report with one row per decoding strategy."""
    engines = {decoder: NetraEngine(model, is_page_level=False, decoder=decoder) for decoder in decoders}
    print(format_text_report(test_set, evaluate_engines(engines, test_set)))


def print_page_scores(test_set: EvaluationSet, model: str, detector: str | None) -> None:
    """Print the CER of each file, and then the report."""
    engine = NetraEngine(model, is_page_level=True, detector=detector)
    (result,) = evaluate_engines({model: engine}, test_set)
    for name, prediction, label in zip(test_set.sample_names, result.predictions, test_set.labels, strict=True):
        print(f"{Path(name).name:16} CER {compute_cer([prediction], [label]):5.2f}%")
    print()
    print(format_text_report(test_set, [result]))


def print_generation_scores(test_set: EvaluationSet, model: str) -> None:
    """Print the accuracy and latency of `generate()` and the pipeline, and compare blockwise with greedy decoding."""
    from netra_ocr.evaluation.generation_benchmark import benchmark_generation

    benchmark = benchmark_generation(model, test_set)
    predictions_by_method = benchmark.predictions_by_method
    ms_per_line = benchmark.ms_per_line_by_method
    for method, predictions in predictions_by_method.items():
        cer = compute_cer(predictions, test_set.labels)
        exact_match = compute_exact_match(predictions, test_set.labels)
        print(f"{method:10} CER {cer:5.2f}%  exact {exact_match:5.1f}%  {ms_per_line[method]:.1f} ms/line")

    pairs = zip(predictions_by_method["greedy"], predictions_by_method["blockwise"], strict=True)
    equal_count = sum(1 for greedy, blockwise in pairs if greedy == blockwise)
    speedup = ms_per_line["greedy"] / ms_per_line["blockwise"]
    fast_line_count = sum(1 for pass_count in benchmark.blockwise_pass_counts if pass_count <= 2)
    encoder_share = benchmark.encoder_ms_per_line / ms_per_line["blockwise"]
    print(
        f"blockwise equals greedy on {equal_count} of {len(test_set.labels)}, "
        f"{benchmark.blockwise_tokens_per_pass:.2f} tokens/pass, {speedup:.2f}x as fast; "
        f"{fast_line_count} lines took at most 2 passes, and the encoder took {encoder_share:.0%} of the time"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mode", choices=["lines", "torch", "pages"], help="torch: lines, through Transformers")
    parser.add_argument("directory", help="the labeled lines or pages; all splits are evaluated")
    parser.add_argument("--model", default=DEFAULT_MODEL, help="a directory, bundled model or Hub id")
    parser.add_argument("--detector", help="for pages: learned, classical, or the directory of a detection model")
    parser.add_argument("--decoders", nargs="+", default=["joint"], help="for lines: the decoding strategies")
    args = parser.parse_args()

    test_set = load_test_set(args.directory, is_page_level=args.mode == "pages", split="all")
    if args.mode == "lines":
        print_line_scores(test_set, args.model, args.decoders)
    elif args.mode == "torch":
        print_generation_scores(test_set, args.model)
    else:
        print_page_scores(test_set, args.model, args.detector)


if __name__ == "__main__":
    main()
