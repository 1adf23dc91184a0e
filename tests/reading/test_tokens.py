"""Random tokens go, and long names stay."""

import random
import time

import pytest

from benchmarks.masking import ALPHABETS, LENGTHS, PLACES, survivors
from smds_cli.pages.masking import masked, masked_agent
from smds_cli.pages.spelling import PageNamer, plain_name
from smds_cli.read.excerpts import excerpt
from smds_cli.read.reader import BadLine

NAMES = """
    Donaudampfschifffahrtsgesellschaft rechtsschutzversicherungsgesellschaften wettbewerbsfahigkeit
    arbeidsongeschiktheidsverzekering rijksvastgoedbedrijf lentokonesuihkuturbiinimoottori
    konstantynopolitanczykowianeczka najczesciejzadawanepytania nejneobhospodarovavatelnejsimi
    cekoslovakyalilastiramadiklarimizdan llanfairpwllgwyngyllgogerychwyrndrobwll
    dostoprimechatelnosti selskokhozyaystvennyy zhonghuarenmingongheguo xinshoujiaochengxiazai
    frequentlyaskedquestions howtobuildyourownwebsite top10thingstodoinlondon2024
    AbstractSingletonProxyFactoryBean XMLHttpRequestEventTarget WebGL2RenderingContext
    ERR_SSL_VERSION_OR_CIPHER_MISMATCH TERMSANDCONDITIONSOFSALE glCompressedTexSubImage2D
    Sony-WH-1000XM4-Wireless-Black Canon-EF-S-18-55mm-IS-STM samsung-sm-g991b-128gb-5g-eu
    IMG_20160312_WA0003_edited KSC-95EC-0423-STS-71-Launch 2024-03-05T10-00-00Z_Q1-Report
    Bosch-GSR-18V-55-06019H5202 Lenovo-ThinkPad-X1-Gen11-21HM006GUS RFC9110_HTTP_Semantics
    libssl3_3_amd64-Ubuntu22LTS NVIDIA-GeForce-RTX4070Ti-12GB iPhone15ProMax_256GB_EU
    15th_Marine_Expeditionary_Unit Aymer_de_Valence,_2nd_Earl_of_Pembroke Avatar__The_Last_Airbender
    достопримечательности 中华人民共和国国民经济和社会发展第十四个五年规划
    Kraftfahrzeughaftpflichtprämie
""".split()


@pytest.mark.parametrize("name", NAMES)
def test_long_names_stay(name):
    assert masked(f"/{name}.html") == f"/{name}.html"


@pytest.mark.parametrize("alphabet", ALPHABETS)
def test_under_one_token_in_a_thousand_survives(alphabet):
    for length in LENGTHS:
        tries = 2000 if length == min(LENGTHS) else 1000
        left = sum(survivors(ALPHABETS[alphabet], length, place, tries) for place in PLACES)
        assert left < tries * len(PLACES) / 1000, length


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("/reset-qzkvhwjxpfgtmdbrlcnw.pdf", "/reset-{token}.pdf"),
        ("/tok_QZKVHWJXPFGTMDBRLCNW", "/{token}"),
        ("/reset-QZKvhw_JXpfgt-MDBrlcnw-confirm", "/reset-{token}-confirm"),
        ("/2016-annual-report-qzkvhwjxpfgtmdbrlcnw", "/2016-annual-report-{token}"),
        ("/reset-{token}-k-Zq8xW3", "/reset-{token}"),
        ("/reset-{token}-cart-Zq8xW3pLk9", "/reset-{token}-cart-{token}"),
        ("/open_eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.c2ln", "/open_{token}"),
    ],
)
def test_the_words_around_a_token_stay(text, shown):
    assert masked(text) == shown


def test_a_name_that_is_masked_again_does_not_change():
    """Exports that are read back, and stores that are converted, hold such names."""
    rng, namer = random.Random(1), PageNamer(("id",))
    for _ in range(2000):
        token = "".join(rng.choices(rng.choice(list(ALPHABETS.values())), k=rng.choice(LENGTHS)))
        start = rng.choice(["", "/a%3F_b", "/x" * 300])
        page = namer.name((start + rng.choice(PLACES).format(token)).encode()).page
        assert plain_name(page.encode()) == page


@pytest.mark.parametrize("unit", ["eyJ", "aB-", "qX7zK_word-", "%25", "&a", "?", "1.", "a@", "a:"])
def test_long_repetitive_text_takes_no_long_time(unit):
    text, start = unit * (40_000 // len(unit)) + "=", time.process_time()
    masked_agent(text)
    PageNamer(()).name(b"/" + text.encode(), decoded=True)
    excerpt(BadLine(0, text.encode(), 0, False))
    assert time.process_time() - start < 2
