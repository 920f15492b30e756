import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pipeline_assets.readers.encoding import read_blocks
from pipeline_assets.readers.limits import RefusedFile, UnknownEncoding

HEADER = "beekeeper_name,collection_date,weight_kg\n"
NAMES = {
    "cp1250": ["Paweł Dąbrowski", "Jiří Řeřicha", "Łucja Wałęsa"],
    "cp1251": ["Иван Петров", "Ольга Смирнова"],
    "cp1254": ["Ayşe Yılmaz", "Çağrı Öztürk"],
    "cp850": ["João Macuácua", "Conceição Sitoe", "António Simões"],
    "mac-roman": ["Müller", "Jürgen Groß", "Bäckerei Köhler"],
    "cp932": ["山田 太郎", "さとう はなこ"],
    "utf-16-le": ["Ana", "Rui"],
}


def table(names):
    return HEADER + "".join(f"{name},2024-03-05,4\n" for name in names)


def decoded(folder, content, encoding=None):
    (path := folder / "file.csv").write_bytes(content)
    return b"".join(read_blocks(path, encoding)).decode()


@settings(max_examples=150)
@given(st.text(st.characters(exclude_categories=["Cc", "Cs"]), min_size=1, max_size=6) | st.sampled_from("€−™№₹"))
def test_valid_utf8_is_utf8(tmp_path, name):
    assert decoded(tmp_path, table([name]).encode()) == table([name])


@pytest.mark.parametrize("name", ["Müller", "Café €4", "£1,200", "“AMANHÃ” João", "Søren Ågård", "O’Neil", "20 °C"])
@pytest.mark.parametrize("lines_before", [0, 20_000])
def test_windows_1252_needs_no_question_however_late_it_shows(tmp_path, name, lines_before):
    text = table(["Ana"] * lines_before + [name])
    assert decoded(tmp_path, text.encode("cp1252")) == text


@pytest.mark.parametrize("encoding", NAMES)
def test_another_encoding_is_a_question_that_shows_some_words(tmp_path, encoding):
    text = table(NAMES[encoding])
    with pytest.raises(UnknownEncoding) as question:
        decoded(tmp_path, text.encode(encoding))
    likeliest, words = next(iter(question.value.readings.items()))
    assert likeliest == encoding and words.split()[0] in text
    assert decoded(tmp_path, text.encode(encoding), encoding) == text


def test_a_declared_code_page_leaves_utf8_alone(tmp_path):
    assert decoded(tmp_path, table(["Paweł"]).encode(), "cp1250") == table(["Paweł"])


def test_a_late_byte_that_does_not_fit_is_never_passed_over(tmp_path):
    start = table(["João Conceição"] * 10_000)
    with pytest.raises(UnknownEncoding):
        decoded(tmp_path, start.encode("cp1252") + "Ťapák,2024-03-05,4\n".encode("cp1250"))
    with pytest.raises(RefusedFile, match="changes partway"):
        decoded(tmp_path, start.encode() + "João,2024-03-05,4\n".encode("cp1252"))
