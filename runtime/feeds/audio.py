"""Reads a WAV file as a waveform input. Python's `wave` decodes it, so a board needs nothing more."""

from math import ceil, isfinite
from pathlib import Path

import numpy as np

from armlet.runtime.feeds.ports import Port
from armlet.runtime.feeds.prepared import Prepared
from armlet.runtime.graph import Array

_RATES = range(1000, 768_001)  # outside these a header is wrong, and resampling could take any amount of memory
_MARGIN_SECONDS = 0.05  # of silence, so that resampling does not wrap a clip's end round to its start


def from_wav(file: Path, port: Port, sample_rate: int | None) -> Prepared:
    """Mono, from -1 to 1, at `sample_rate` or else the metadata's, and cut or padded to the input's length."""
    tensor, wanted_rate = port.tensor, sample_rate or port.metadata.sample_rate
    if sum(size != 1 for size in tensor.shape) > 1:
        raise ValueError("that input is no waveform; compute the model's features, and give them as a .npy file")
    if wanted_rate and wanted_rate not in _RATES:
        raise ValueError(f"audio cannot be resampled to {wanted_rate} Hz; give a --sample-rate such as 16000")
    open_axes = [axis for axis, size in enumerate(tensor.signature or ()) if size == -1]
    is_open = bool(open_axes) and (tensor.size == 1 or any(tensor.shape[axis] > 1 for axis in open_axes))
    frames, rate = _decode(file, None if is_open else tensor.size, wanted_rate)
    samples, steps = frames.mean(axis=1), [f"audio at {rate} Hz"]
    if frames.shape[1] > 1:
        steps.append(f"{frames.shape[1]} channels averaged")
    if wanted_rate not in (0, rate):
        samples = _resampled(samples, rate, wanted_rate)
        steps.append(f"resampled to {wanted_rate} Hz")
    shape = list(tensor.shape)
    if is_open:
        shape[max(reversed(open_axes), key=shape.__getitem__)] = len(samples)
    elif len(samples) > tensor.size:
        samples = samples[: tensor.size]
        steps.append(f"cut to the first {tensor.size} samples ({tensor.size / (wanted_rate or rate):.3g} s)")
    elif len(samples) < tensor.size:
        samples = np.pad(samples, (0, tensor.size - len(samples)))
        steps.append(f"padded with silence to {tensor.size} samples")
    doubt = (
        f"the model does not say that {port.name} is a waveform, nor at what rate, so the file's own was kept; "
        "give --sample-rate, or a .npy file if it takes features"
    )
    return _scaled(Prepared(samples.reshape(shape), tuple(steps), () if wanted_rate else (doubt,)), port)


def _scaled(sound: Prepared, port: Port) -> Prepared:
    tensor, mean, std = port.tensor, port.metadata.mean, port.metadata.std
    if tensor.dtype.kind in "iu" and not tensor.scale:
        if tensor.dtype.kind == "u" or tensor.dtype.itemsize == 1:
            raise ValueError("that type holds neither real numbers nor 16-bit samples")
        values, step = sound.values * 32768, "as 16-bit samples"
    elif len(mean) == len(std) == 1 and std[0] and isfinite(mean[0] + std[0]):
        values, step = (sound.values - mean[0]) / std[0], f"(sample - {mean[0]:g}) / {std[0]:g} as the metadata says"
    else:
        values, step = sound.values, "full scale as -1 to 1"
    return Prepared(values, (*sound.steps, step), sound.doubts).stored_in(tensor)


def _decode(file: Path, length: int | None, wanted_rate: int) -> tuple[Array, int]:
    """Floats [frames, channels] and their rate. It reads little more than `length` samples at `wanted_rate` need."""
    import wave

    try:
        with file.open("rb") as stream, wave.open(stream) as sound:
            channels, width, rate, count = sound.getparams()[:4]
            if rate not in _RATES or width > 4:
                raise ValueError(f"its header gives {rate} Hz and {8 * width} bits, which cannot be right")
            count = min(count, file.stat().st_size // (channels * width))  # a recorder on a pipe writes no true count
            if length is not None:
                count = min(count, ceil(rate * (length / (wanted_rate or rate) + _MARGIN_SECONDS)))
            data = sound.readframes(count)
    except (wave.Error, EOFError, RuntimeError) as error:
        raise ValueError(
            f"it is damaged, or not plain PCM ({str(error) or 'cut short'}); "
            "`sox IN.wav -t wavpcm -e signed -b 16 OUT.wav` converts other kinds"
        ) from None
    if not (count := len(data) // (channels * width)):
        raise ValueError("it holds no samples")
    words = np.zeros((count * channels, 4), np.uint8)  # each sample goes in the high bytes of an int32
    words[:, 4 - width :] = np.frombuffer(data, np.uint8, count * channels * width).reshape(-1, width)
    if width == 1:  # the one width that is unsigned
        words[:, 3] ^= 0x80
    return words.view("<i4").reshape(count, channels) / 2.0**31, rate


def _resampled(samples: Array, rate: int, wanted_rate: int) -> Array:
    """By way of the spectrum, which drops what the lower rate cannot hold instead of aliasing it."""
    seconds = ceil(len(samples) / rate + _MARGIN_SECONDS)  # whole seconds are whole numbers of samples at both rates
    spectrum = np.fft.rfft(samples, seconds * rate)
    length = ceil(len(samples) * wanted_rate / rate)
    return np.fft.irfft(spectrum, seconds * wanted_rate)[:length] * (wanted_rate / rate)
