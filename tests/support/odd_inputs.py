"""Tables, formulas and studies, built from a grammar and then damaged. A seed fixes each one."""

import datetime
import io
import re
import zipfile
from pathlib import Path

import openpyxl

ROOT = Path(__file__).parents[2]


def damaged(rng, text, pieces):
    """Cut, repeat or replace a few stretches of a string or of bytes."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        start = rng.randrange(len(text) + 1)
        stop = start + rng.choice([0, 0, 1, 1, 3, 20])
        piece = rng.choice(pieces)
        new = rng.choice([text[:0], piece, piece, piece * 40, text[start:stop] * 2])
        text = text[:start] + new + text[stop:]
    return text


CELLS = """
NA None - . TRUE false inf -inf nan 1e400 1e-400 1e50 -1e50 1e-50 5e-324 1e308 -0 1,5 1.234 1,234
1.234,5 $5 5% (5) <0.5 10² ٣ ５ 0x10 1_0 1e +-1 #REF! Total Mean Average é ß İ 2024-01-31 0001-01-01
9999-12-31 01/02/2024 2024Q1 12:30 2024-01-31T00:00+05:00 $a_$ \\ [/b] {0} =1+1 _0_ x y intercept
""".split()  # noqa: SIM905
CELLS += ["", " ", '"', '""', '"a\nb"', "5 kg", "Source: a b", "\0", "\x1b[2J", "\ufeff", "\u2028"]
CELLS += ["9" * 19, "-" + "9" * 19, "9" * 20, "9" * 400, "9" * 5000, "1," * 3000, "a" * 3000]
USES = [
    ["fit", "y ~ x"],
    ["fit", "y ~ x", "--forms"],
    ["fit", "y ~ ."],
    ["fit", "y ~ x * C(g) - 1"],
    ["fit", "y ~ x + g", "--weights", "t"],
    ["fit", "y ~ x", "--cluster", "g"],
    ["fit", "y ~ x + g", "--predict", "FILE"],
    ["fit", "y ~ x", "--decimal", ","],
    ["stress", "y ~ x", "--time", "t", "--cluster", "g", "--reps", "2"],
    ["retest", "x", "y"],
]


def _rows(rng, odd):
    columns = {
        "y": lambda i: round(rng.gauss(0, 9), 2),
        "x": lambda i: rng.randrange(1, 30),
        "g": lambda i: "abc"[i % 3],
        "t": lambda i: i + 1,
    }
    for name in rng.sample(list(columns), rng.choice([0, 0, 1])):
        few = rng.sample(odd, rng.choice([1, 2, 3]))
        columns[name] = lambda i, few=few: rng.choice(few)
    count = rng.choice([0, 1, 2, 3, 5, 9, 9, 12, 12, 12, 320])
    rows = [list(columns), *([make(i) for make in columns.values()] for i in range(count))]
    for _ in range(rng.choice([0, 1, 1, 3])):
        row, start = rng.choice([*rows, rows[-1]]), rng.randrange(5)
        row[start : start + rng.choice([0, 1, 1, 1, 1, 4])] = [rng.choice(odd)]
    for _ in range(rng.choice([0, 0, 1, 2])):
        rows.insert(rng.choice([0, 1, len(rows)]), rng.sample(odd, rng.choice([0, 1, 1, 4])))
    return rows


def text_table(rng):
    gap, end = rng.choice([*",,,;\t| ", ", "]), rng.choice(["\n", "\n", "\r\n", "\r"])
    cell = rng.choice(["{}", "{}", '"{}"', " {} "])
    text = end.join(gap.join(map(cell.format, row)) for row in _rows(rng, CELLS))
    data = text.encode(rng.choice(["utf-8"] * 5 + ["utf-16", "utf-16-be", "cp1252"]), "replace")
    pieces = [bytes([byte]) for byte in b'\0\xff\xfe\x81\x1a",;\t\n\r .'] + [b"\xef\xbb\xbf"]
    return damaged(rng, data, pieces) if rng.random() < 0.4 else data


def workbook(rng):
    odd = [cell for cell in CELLS if cell.isprintable()] + [None, True, 1e308, 2**70, 1e-320] * 3
    odd += [datetime.datetime(2024, 1, 1), datetime.date(1, 1, 1), datetime.time(3)] * 3
    odd += [datetime.timedelta(days=2), datetime.timedelta(days=10**8)] * 3
    book = openpyxl.Workbook()
    for sheet in [book.active, book.create_sheet()][: rng.choice([1, 2])]:
        for row in _rows(rng, odd)[:20]:
            sheet.append(row)
    book.save(saved := io.BytesIO())
    source, target = zipfile.ZipFile(saved), io.BytesIO()
    parts = ["xl/worksheets/sheet1.xml"] * 4 + ["xl/workbook.xml", *source.namelist()]
    hurt = rng.choice([None] * 10 + parts)
    values = [
        b"",
        b"0",
        b"-1",
        b"9" * 10,
        b"9" * 30,
        b"1e999",
        b"NaN",
        b"A0",
        b"ZZZZZZZZ1",
        b"Z9999",
    ]
    values += [b"A1:XFD1048576", b"B9:A1", b"s", b"b", b"e", b"d", b"<", b"&#0;", b"\xff"]
    with zipfile.ZipFile(target, "w", zipfile.ZIP_DEFLATED) as archive:
        for name in source.namelist():
            data = source.read(name)
            if name == hurt and rng.random() < 0.7:
                spot = rng.choice([*re.finditer(rb'(?<==")[^"]*|(?<=<v>)[^<]*', data)])
                data = data[: spot.start()] + rng.choice(values) + data[spot.end() :]
            elif name == hurt:
                data = damaged(rng, data, values)
            archive.writestr(zipfile.ZipInfo(name), data, zipfile.ZIP_DEFLATED)
    data = target.getvalue()
    return damaged(rng, data, [b"\0", b"\xff", b"\x63"]) if rng.random() < 0.15 else data


_ATOMS = [*"xxxxkkgghy.", "`x`", "pi", "0", "1", "2", "-1", "0.5", "20", "1e308", "1e999", "9" * 30]
_ATOMS += ["'ant'", '""', "'_9_'", "'\\'", "TRUE", "None", "_0_", "1j", "1_0", "...", "nan", "(.)"]
_CALLS = [*"IIICCc", "factor", "log", "poly", "poly", "scale", "center", "exp", "Log", "_7_"]
_SIGNS = [*"+++-**::/^|&<,=~@", "%in%", "%%", "==", "!=", "**", "//"]
_EXTRAS = ["2", "20", "0", "3, raw=T", "ref='bee'", "ref=2", "base=1", "1e999", "b'a'", "*x"]


def _expression(rng, depth):
    if depth == 0 or rng.random() < 0.2:
        return rng.choice(_ATOMS[:9] if rng.random() < 0.6 else _ATOMS)
    a, b = _expression(rng, depth - 1), _expression(rng, depth - 1)
    call, sign = rng.choice(_CALLS), rng.choice(_SIGNS[: rng.choice([9, None])])
    shapes = [f"{a} {sign} {b}"] * 4 + [f"{call}({a})"] * 3 + [f"({a})", f"-{a}", f"({a})^{b}"]
    return rng.choice([*shapes, f"{call}({a}, {rng.choice(_EXTRAS)})"])


def formula(rng):
    left = "y" if rng.random() < 0.8 else _expression(rng, 2)
    right = _expression(rng, rng.choice([1, 2, 2, 3, 4]))
    if rng.random() < 0.01:
        count = rng.choice([30, 90, 400, 1200, 7000])
        before, after = rng.choice([("I(", ")"), ("(", ")^2"), ("-", ""), ("", "+x"), ("", ":k")])
        right = rng.choice(["{}", "I({})"]).format(before * count + right + after * count)
    pieces = [*"()[]{}`'\"\\\n\0#$;!%é²\udc80", *_ATOMS, *_SIGNS, " if ", "lambda", " not "]
    return damaged(rng, f"{left} ~ {right}", pieces) if rng.random() < 0.3 else f"{left} ~ {right}"


_PROCESS = {
    "distribution": ['"t"', '"lognormal"', '"bernoulli"', '"chi-square"', '"uniform"'],
    "df": ["1e-300", "0.01", "2.0000001", "1e6"],
    "sigma": ["1e-300", "1e-9", "3"],
    "p": ["1e-300", "0.999999"],
    "rho": ["0.999", "-0.5", "1e-300"],
    "icc": ["1", "0.5", "1e-300"],
}
_KEYS = {
    **{f"{table}.{key}": _PROCESS[key] for table in ("errors", "regressors") for key in _PROCESS},
    "n": ["2", "3", "4", "20.0"],
    "clusters": ["2", "3", "12"],
    "title": ['"$x_$ \\\\ [/b]"', '""'],
    "seed": ["0", "9" * 38],
    "reps": ["1"],
    "errors.sd": ["1e50", "1e-300"],
    "errors.gamma": ["5", "-5"],
    "errors.variance": ['"mean"'],
    "regressors.fixed": ["true"],
    "regressors.correlation": ["0.999999999", "-0.9"],
    "coefficients.x1": ["0", "1e50"],
    "coefficients.x3": ["1"],
    'coefficients."x1^9*x1"': ["1"],
    'coefficients."x1^9*x2^9"': ["1e50"],
    "fit.terms": ['["intercept"]', '["x2"]', '["x1", "x1^2"]'],
    "fit.target": ['"intercept"', '"x2"'],
    "fit.level": ["1e-300", "0.9999999999999999"],
    "methods": [
        '"WLS"',
        '["Prais-Winsten", "HC2-BM"]',
        '["cluster", "EWC"]',
        '{"" = {se = "HC4"}}',
    ],
    "methods.NW.lags": ["0", "11"],
    "methods.EWC.cosines": ["1", "11"],
    "methods.HC3.df": ["1e-300", '"normal"', "inf"],
    "methods.a.se": ['"WLS"'],
    **{key: ["{}"] for key in ("errors", "fit", "coefficients", "grid", "cases", '""', '"a.b"')},
}
_VALUES = [
    "nan",
    "inf",
    "-1",
    "0",
    "1e400",
    "9" * 400,
    "0x" + "f" * 5000,
    "true",
    '""',
    '"\\u0000"',
]
_VALUES += ["[]", "[[]]", "[{}]", "{}", "{a = {}}", '[1, "a"]', "1979-05-27", "07:32:00"]
_VALUES += ["[" * 400 + "]" * 400, "{" + "a." * 600 + "a = 1}", "{" + "a." * 2000 + "a = 1}"]


def study(rng):
    if rng.random() < 0.15:
        text = (ROOT / "simlab/study/starter.toml").read_text().replace("\n# r", "\nr", 1)
        return damaged(rng, re.sub(" *#.*", "", text), [*"[]{}.,=\"'\n-e", *_VALUES[:18]])

    def value(key):
        return rng.choice(_KEYS[key] if rng.random() < 0.9 else _VALUES)

    places = {"": {"n": "12"}, "[grid]": {}, "[[cases]]": {}}
    for key in rng.sample(list(_KEYS), rng.choice([1, 2, 3, 5])):
        place = rng.choice(["", "", *places])
        written = f"[{value(key)}, {value(key)}]" if place == "[grid]" else value(key)
        places[place][key.upper() if rng.random() < 0.05 else key] = written
    return "".join(
        f"{place}\n" + "".join(f"{key} = {value}\n" for key, value in keys.items())
        for place, keys in places.items()
        if keys
    )
