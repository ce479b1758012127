"""Pages whose texts have nothing in common unless their seeds do."""

import random
import string

ALPHABETS = {
    "latin": (string.ascii_lowercase + "äöé", 3, 8, " "),
    "cyrillic": ("абвгдежзиклмнопрстуфхцчшыэюя", 3, 8, " "),
    "chinese": ("".join(map(chr, range(0x4E00, 0x5200))), 1, 2, ""),
    "thai": ("".join(map(chr, range(0x0E01, 0x0E2E))), 3, 6, ""),
}


def paragraph(seed, script="latin"):
    (letters, least, most, gap), rng = ALPHABETS[script], random.Random(seed)
    return gap.join("".join(rng.choices(letters, k=rng.randint(least, most))) for _ in range(40))


def story(name, script="latin", paragraphs=range(10)):
    return "".join(f"<p>{paragraph(f'{name} {number}', script)}</p>" for number in paragraphs)


def themed(text, *hrefs, theme=0, title="Page"):
    menu = "".join(f'<li><a href="{href}">Link {theme}</a>' for href in hrefs)
    notice = f"<p>{paragraph(f'theme {theme}')}</p>"
    forms = (
        f"<nav><ul>{menu}</ul></nav><article>{text}</article><footer>{notice}</footer>",
        f"<div id=top>{menu}</div><div><div>{text}</div><div class=sidebar>{notice}</div></div>",
    )
    return f"<meta charset=utf-8><title>{title}</title>{forms[theme % 2]}"
