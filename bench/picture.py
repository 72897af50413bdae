"""The pictures of `show`, from rendered clips: `python -m bench.picture`."""

from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from PIL import Image
from sklearn.cluster import KMeans
from tests.support.three_figures import render_three, train_for_three

from kinetrace.drawing import contact_sheet, scan_sheet
from kinetrace.files import atomic_write
from kinetrace.synthetic import write_dataset

DOCS = Path(__file__).parents[1] / "docs"
FIGURE, ACTION = 1, "run"


def _in_256_colors(image: Image.Image) -> Image.Image:
    """Colours weigh by the root of their area, which keeps both smooth skies and thin arrows."""
    colors, places, counts = np.unique(
        np.reshape(image, (-1, 3)), axis=0, return_inverse=True, return_counts=True
    )
    clusters = KMeans(256, random_state=0).fit(colors, sample_weight=np.sqrt(counts))
    labels = clusters.labels_[places].astype(np.uint8).reshape(image.height, image.width)
    small = Image.fromarray(labels)
    small.putpalette(clusters.cluster_centers_.round().astype(np.uint8).tobytes())
    return small


def main() -> None:
    with TemporaryDirectory() as clips:
        write_dataset(clips, figures=FIGURE, jobs=1)
        sheet = contact_sheet(Path(clips, ACTION, f"person{FIGURE:02}_{ACTION}_1.mp4"), rows=1)
    scanned = scan_sheet(train_for_three(5), render_three(540, 75), rows=1)
    for path, picture in ((DOCS / "show.png", sheet), (DOCS / "show-scan.png", scanned)):
        with atomic_write(path) as file:
            _in_256_colors(picture).save(file, "PNG", optimize=True)
        print(f"{path}: {path.stat().st_size // 1000} kB")


if __name__ == "__main__":
    main()
