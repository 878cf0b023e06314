"""The manual keeps up with the code, and its references lead somewhere."""
import re

from support.common import PMTOP, SOURCE, need, run

DOC = SOURCE / "doc"
MANUALS = sorted(DOC.glob("*.[1-8]"))
PAGES = [SOURCE / "README.md", *sorted(DOC.glob("*.md"))]


def tags(page):
    """The heads of a manual's list items, as written."""
    lines = re.findall(r"^\.It (.*)", (DOC / page).read_text(), re.M)
    return [line.replace("\\&", "") for line in lines]


def names(kind):
    return re.findall(r"^(\S+)", run([PMTOP, "list", kind]).stdout, re.M)


def options(*command):
    """The letter, if any, and the name of each option in a command's help."""
    return re.findall(r"^ +(?:-(\w), )?--([\w-]+)", run([PMTOP, *command, "--help"]).stdout, re.M)


def undocumented(listed, *pages):
    heads = tuple(f"{tag} " for page in pages for tag in tags(page))
    wanted = [f"Fl {letter} , Fl -{name} " if letter else f"Fl -{name} " for letter, name in listed]
    return [start for start in wanted if not any(head.startswith(start) for head in heads)]


def test_the_manual_has_every_option():
    listed = {*options(), *options("compare"), *options("diff")}
    assert len(listed) > 30
    assert not undocumented(listed, "pmtop.1", "pmtop-compare.1")


def test_the_manual_has_every_option_of_stat():
    listed = options("stat")
    assert len(listed) > 20
    assert not undocumented(listed, "pmtop-stat.1")


def test_examples_use_options_that_exist():
    examples = [line for page in [*MANUALS, *PAGES] for line in re.findall(
        r"^(?:sudo )?pmtop ((?:-|why |stat |compare |diff ).*)", page.read_text(), re.M)]
    assert len(examples) > 40
    top, stat = options() + options("compare") + options("diff"), options("stat")
    for example in examples:
        listed = stat if example.startswith("stat ") else top
        known = {f"-{letter}" for letter, _ in listed} | {f"--{name}" for _, name in listed}
        own = re.split(r" -- | gzip | [#|] ", f" {example}")[0]
        assert set(re.findall(r" (--[\w-]+|-[A-Za-z])", own)) <= known, example


def test_the_manual_has_every_key():
    labels = re.findall(r'\{ [A-Z]+, "([^"]+)", ', (SOURCE / "src/tui/keys.c").read_text())
    settings = re.findall(r"\.key = '(.)'", (SOURCE / "src/model/setting.c").read_text())
    assert len(labels) > 30 and settings and set(settings) <= {label[0] for label in labels}
    assert not {f"Ic {label}" for label in labels} - set(tags("pmtop.1"))


def test_the_manual_has_every_column_and_set():
    documented = {word for tag in tags("pmtop.1") if tag.startswith("Cm ") for word in tag.split()}
    assert not {*names("columns"), *names("sets")} - documented


def test_the_manual_has_every_configuration_key():
    keys = re.findall(r'\{ "([a-z-]+)", (?:true|false)',
                      (SOURCE / "src/commands/config/set_section.c").read_text())
    keys += re.findall(r'config_key = "(.*?)"', (SOURCE / "src/model/setting.c").read_text())
    assert len(keys) > 20
    assert not set(keys) - {word for tag in tags("pmtop.conf.5") for word in tag.split()}


def test_the_manuals_are_well_formed():
    need("mandoc")
    assert len(MANUALS) >= 5
    assert not run(["mandoc", "-Tlint", *(page.name for page in MANUALS)], cwd=DOC).stdout


def test_every_manual_is_installed():
    listed = re.search(r"^dist_man_MANS =((?:.*\\\n)*.*)", (SOURCE / "Makefile.am").read_text(),
                       re.M)[1]
    assert set(re.findall(r"doc/(\S+)", listed)) == {page.name for page in MANUALS}


def test_the_readme_lists_every_page():
    for page in DOC.iterdir():
        assert f"(doc/{page.name})" in (SOURCE / "README.md").read_text()


def test_references_to_manuals_name_pages_and_sections_that_exist():
    """In documents and in messages, as in "see PERMISSIONS in pmtop(1)"."""
    references = set()
    for path in [*MANUALS, *PAGES, *SOURCE.glob("src/**/*.c")]:
        text = re.sub(r"^\.Sy (\S+) Ns Pq (\d)", r"\1(\2)", path.read_text(), flags=re.M)
        references.update(re.findall(r"(?:\b((?:[A-Z]{3,}\s)+)in\s)?(pmtop[\w.-]*)\((\d)\)", text))
    assert sum(bool(section) for section, _, _ in references) > 3
    for section, name, number in references:
        headings = re.findall(r"^\.Sh (.*)", (DOC / f"{name}.{number}").read_text(), re.M)
        assert not section or " ".join(section.split()) in headings, (section, name)


def anchors(page):
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-")
            for heading in re.findall(r"^#+ (.*)", page.read_text(), re.M)}


def test_links_lead_to_pages_and_headings_that_exist():
    links = [(page, *link) for page in PAGES
             for link in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text())]
    links += [(page, name, "") for page in MANUALS
              for name in re.findall(r"Pa (\w+\.md)", page.read_text())]
    assert len(links) > 30
    for page, name, anchor in links:
        target = page.parent / (name or page.name)
        assert target.exists() and (not anchor or anchor in anchors(target)), (page, name, anchor)
