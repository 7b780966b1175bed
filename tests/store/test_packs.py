"""Packs are written and read by hand on the hot path, so they are compared with dulwich and with git."""

import io
import os
import random
import subprocess

import pytest
from dulwich.pack import write_pack_index_v2

from shellguard.store.content import packs
from shellguard.store.content.objects import Objects, blob_key


@pytest.mark.parametrize("count", [1, 3, 700])
def test_an_index_is_what_dulwich_writes_also_past_2_gb(count):
    chance = random.Random(count)
    ids = [b"\0" * 20, b"\xff" * 20, *(chance.randbytes(20) for _ in range(count))][:count]
    entries = [(object_id, chance.randrange(1 << 32), chance.randrange(1 << 32)) for object_id in ids]
    checksum, expected = chance.randbytes(20), io.BytesIO()
    write_pack_index_v2(expected, sorted(entries), checksum)
    assert packs._index(entries, checksum) == expected.getvalue()


def test_blobs_around_the_size_of_one_block_read_back_and_git_accepts_them(tmp_path):
    blobs = [random.Random(size).randbytes(size) for size in (0, 1, 15, 16, 65_535, 65_536, 2_000_000)]
    writer = packs.PackWriter(str(tmp_path))
    for blob in blobs:
        writer.add(bytes.fromhex(blob_key(blob)), blob)
    stem = writer.finish(str(tmp_path))
    writer.close()
    assert [packs.Pack(stem).read(bytes.fromhex(blob_key(blob))) for blob in blobs] == blobs
    assert subprocess.call(["git", "verify-pack", stem + ".idx"], cwd=tmp_path) == 0


def test_a_damaged_copy_in_the_likeliest_pack_does_not_hide_a_sound_one(tmp_path):
    objects, wanted = Objects(str(tmp_path)), b"wanted"
    os.makedirs(objects.pack_folder)
    for neighbour, copy in ((b"one", b"damage"), (b"two", wanted), (b"three", b"broken")):
        writer = packs.PackWriter(str(tmp_path))
        writer.add(bytes.fromhex(blob_key(neighbour)), neighbour)
        writer.add(bytes.fromhex(blob_key(wanted)), copy)
        writer.finish(objects.pack_folder)
        writer.close()
    blobs = [b"one", wanted, b"three", wanted, b"two", wanted]
    assert [objects.read(blob_key(blob)) for blob in blobs] == blobs
