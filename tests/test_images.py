import functools
import gzip
import io
import json
import sys
import tarfile
import threading
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import numpy as np
import pytest
from PIL import Image
from recording_files import settings

from eeg2img_jax.data.readers.images import list_images, read_image
from eeg2img_jax.data.readers.picture_classes import match_classes, pairs_in_order
from eeg2img_jax.data.readers.pictures import load_images
from eeg2img_jax.runtime.errors import UserError

DIGITS = tuple("0123456789")


def write_image(path, colour="red", mode="RGB", size=(20, 10)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new(mode, size, colour).save(path)
    return path


@pytest.fixture
def pictures(tmp_path):
    write_image(tmp_path / "Cat/a.png")
    write_image(tmp_path / "Cat/more/b.PNG")
    write_image(tmp_path / "dog/a.png", "blue")
    (tmp_path / "eel").mkdir()
    for stray in (".DS_Store", "._a.png", "Thumbs.db", "notes.txt"):
        (tmp_path / "dog" / stray).write_text("stray")
    return tmp_path


def test_folder(pictures):
    images = load_images(str(pictures), ["DOG", "cat"], 32)
    assert images.pixels.shape == (3, 32, 32, 3) and images.classes == ("DOG", "cat")
    assert sorted(zip(images.label, images.pixels[:, 0, 0, 0], strict=True)) == [(0, 0), (1, 255), (1, 255)]
    assert [path.name for path in list_images(pictures)] == ["a.png", "b.PNG", "a.png"]


@pytest.mark.parametrize("missing", ["eel", "fox"])
def test_a_class_with_no_images(pictures, missing):
    with pytest.raises(UserError, match=f"no images .*{missing}"):
        load_images(str(pictures), ["cat", missing], 32)


def test_damaged_images_are_all_named(pictures):
    (pictures / "dog/empty.jpg").touch()
    (pictures / "dog/cut.png").write_bytes((pictures / "dog/a.png").read_bytes()[:50])
    with pytest.raises(UserError, match=r"(?s)cut.png.*empty.jpg"):
        load_images(str(pictures), ["cat", "dog"], 32)


def test_numbered_classes_pair_in_order_only_for_thoughtviz(pictures, capsys):
    (pictures / "eel").rmdir()
    with pytest.raises(UserError, match=r"data.classes=0=Cat,1=dog"):
        load_images(str(pictures), ["0", "1"], 32, pairs_in_order(settings(eeg="trials.npz")))
    images = load_images(str(pictures), ["0", "1"], 32, pairs_in_order(settings(eeg="image/data.pkl")))
    assert images.label.tolist() == [0, 0, 1]
    assert "0=Cat, 1=dog" in capsys.readouterr().err


@pytest.mark.parametrize("folders", [("zero", "One", "two", "three"), ("00", "digit1", "2_owl", "3")])
def test_numbered_classes_pair_by_name(folders):
    assert match_classes("", sorted(folders), "0123") == {name: number for number, name in enumerate(folders)}


@pytest.mark.parametrize("listed", [True, False])
def test_our_own_sheet_is_no_sample(tmp_path, listed):
    drawn, mine = write_image(tmp_path / "out/images/a.png"), write_image(tmp_path / "out/mine.png")
    write_image(tmp_path / "out/contact_sheet.png")
    if listed:
        ledger = {
            "format": 1,
            "command": "generate",
            "files": {"contact_sheet.png": []},
            "working": ["images"],
        }
        (tmp_path / "out/.eeg2img.json").write_text(json.dumps(ledger))
    else:
        (tmp_path / "out/manifest.csv").touch()
    assert list_images(tmp_path) == list_images(tmp_path / "out") == [drawn, mine]
    assert list_images(tmp_path, drawn=False) == [mine]


def test_modes_and_rotation(tmp_path):
    assert (read_image(write_image(tmp_path / "a.png", (0, 0, 0, 0), "RGBA"), 32) == 255).all()
    assert (read_image(write_image(tmp_path / "b.png", 100 * 257, "I;16"), 32) == 100).all()
    exif = Image.Exif()
    exif[0x0112] = 6
    Image.new("RGB", (20, 10)).save(tmp_path / "c.jpg", exif=exif)
    assert read_image(tmp_path / "c.jpg", None).shape == (20, 10, 3)


def test_odd_images(shared_data):
    images = {path.name: read_image(path, 64) for path in list_images(shared_data / "odd-images")}
    assert len(images) == 30
    assert {(image.shape, image.dtype.name) for image in images.values()} == {((64, 64, 3), "uint8")}
    for name in ("exif-3.jpg", "exif-5.jpg", "exif-6.jpg"):
        assert np.corrcoef(images[name].ravel(), images["exif-1.jpg"].ravel())[0, 1] > 0.97
    np.testing.assert_array_equal(images["grey-16bit.png"], images["grey 8-bit (1).png"])
    assert (images["all-transparent.png"] == 255).all()
    path = shared_data / "odd-images/animated.gif"
    with Image.open(path) as animation:
        first = np.asarray(animation.convert("RGBA"))
    opaque = first[..., 3] == 255
    np.testing.assert_array_equal(read_image(path, None)[opaque], first[opaque][:, :3])


def test_demo_digits():
    images = load_images("demo", ["7", "1"], 32)
    assert np.bincount(images.label).tolist() == [179, 182]
    sevens, ones = (images.pixels[images.label == label].mean(axis=(0, 3)) for label in (0, 1))
    assert sevens[2:8, 20:26].mean() > ones[2:8, 20:26].mean()  # the bar of a 7


@pytest.fixture
def tfds(tmp_path, monkeypatch):
    import tensorflow_datasets

    monkeypatch.setenv("TFDS_DATA_DIR", str(tmp_path / "tfds"))
    return tensorflow_datasets


@pytest.fixture
def served(tmp_path, monkeypatch):
    """The address of `tmp_path`, which stands in for a data set's host."""
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    handler = functools.partial(SimpleHTTPRequestHandler, directory=tmp_path)
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


def test_tfds_leaves_googles_bucket_alone(tfds):
    from tensorflow_datasets.core.utils import gcs_utils

    assert gcs_utils._is_gcs_disabled


def test_mnists_own_builder(tfds, served, tmp_path, monkeypatch):
    from tensorflow_datasets.image_classification import mnist

    labels = np.arange(20, dtype=np.uint8) % 10
    for split in ("train", "t10k"):
        pixels = np.repeat(20 * labels, 28 * 28).tobytes()
        (tmp_path / f"{split}-images-idx3-ubyte.gz").write_bytes(gzip.compress(bytes(16) + pixels))
        (tmp_path / f"{split}-labels-idx1-ubyte.gz").write_bytes(gzip.compress(bytes(8) + labels.tobytes()))
    monkeypatch.setattr(mnist.MNIST, "URL", served)
    monkeypatch.setattr(mnist, "_TRAIN_EXAMPLES", 20)
    images = load_images("tfds:mnist", DIGITS, 32)
    assert images.pixels.shape == (20, 32, 32, 3)
    np.testing.assert_array_equal(images.pixels[:, 9, 9, 1], 20 * images.label)


@pytest.mark.parametrize("name", ["cifar10", "cifar100"])
def test_cifars_own_builders(tfds, served, tmp_path, monkeypatch, name):
    builder = tfds.builder_cls(name)
    about = builder._cifar_info.fget(builder)._replace(url=f"{served}cifar.tar.gz")
    monkeypatch.setattr(builder, "_cifar_info", about)
    sizes = [10] if name == "cifar10" else [20, 100]
    files = {
        file: "\n".join(f"c{n}" for n in range(size)).encode()
        for file, size in zip(about.label_files, sizes, strict=True)
    }
    rows = b"".join(bytes([label] * len(sizes)) + bytes([20 * label]) * 3072 for label in range(10))
    files |= dict.fromkeys(about.train_files + about.test_files, rows)
    with tarfile.open(tmp_path / "cifar.tar.gz", "w:gz") as archive:
        for file, content in files.items():
            member = tarfile.TarInfo(about.prefix + file)
            member.size = len(content)
            archive.addfile(member, io.BytesIO(content))
    images = load_images(f"tfds:{name}", ["C7", "c2"], 64)
    assert len(images) == 2 * len(about.train_files)
    np.testing.assert_array_equal(images.pixels[:, 0, 0, 0], np.array([140, 40])[images.label])


def test_a_builder_of_ones_own(tfds, tmp_path, monkeypatch):
    from eeg2img_jax.data.readers import tfds_images

    class TinyColours(tfds.core.GeneratorBasedBuilder):
        VERSION = tfds.core.Version("1.0.0")

        def _info(self):
            features = {
                "image": tfds.features.Image(),
                "label": tfds.features.ClassLabel(names=["red", "blue"]),
            }
            return tfds.core.DatasetInfo(builder=self, features=tfds.features.FeaturesDict(features))

        def _split_generators(self, downloads):
            return {"train": self._generate_examples()}

        def _generate_examples(self):
            yield 0, {"image": Image.new("RGB", (9, 5), "red"), "label": "red"}
            yield 1, {"image": write_image(tmp_path / "blue.png", "blue"), "label": 1}

    images = load_images("tfds:tiny_colours", ["Blue", "Red"], 32)
    assert (images.label.tolist(), images.pixels[:, 0, 0, 2].tolist()) == ([1, 0], [0, 255])
    if sys.platform == "linux":  # array_record
        with tfds_images._builder("tiny_colours"):
            TinyColours(file_format="array_record").download_and_prepare()
        monkeypatch.setattr(TinyColours, "_generate_examples", None)
        prepared = load_images("tfds:tiny_colours", ["Blue", "Red"], 32)
        np.testing.assert_array_equal(prepared.pixels[np.argsort(prepared.label)], images.pixels[::-1])
    with pytest.raises(UserError, match="tfds:no_such_set is no set"):
        load_images("tfds:no_such_set", DIGITS, 32)
