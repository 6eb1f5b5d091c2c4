//! Junk earns nothing, and what real writing has costs nothing.

use super::*;
use crate::geo::{Verdict, fix, outline};
use Category::*;

const SMALL_WORDS: [&str; 6] = ["the", "of", "and", "to", "in", "is"];

fn evidence(text: &str, category: Category) -> String {
    scored(text).categories.into_iter().find(|it| it.category == category).unwrap().evidence
}

/// The lines of the notes that have these words.
fn noted(text: &str, words: &str) -> Vec<usize> {
    scored(text).advice.iter().filter(|it| it.gain == 0 && it.text.contains(words)).map(|it| it.line).collect()
}

/// 2,000 words, each made from its own few draws.
fn drawn(word: impl Fn(&[usize]) -> String) -> String {
    prose(&DRAWS.chunks(10).map(word).collect::<Vec<_>>(), 8)
}

fn spelled(draws: &[usize], first: char, count: usize) -> String {
    draws.iter().filter_map(|draw| char::from_u32(u32::from(first) + (draw % count) as u32)).collect()
}

/// The words of an article's running text.
fn running_words(article: &str) -> Vec<String> {
    let lines = article.lines().skip(12).filter(|line| !line.contains(['#', '|', '[', '`']));
    lines.flat_map(str::split_whitespace).filter(|word| *word != "-").map(|word| word.replace('.', "")).collect()
}

fn shuffled(words: Vec<String>) -> String {
    let mut drawn: Vec<_> = DRAWS.iter().zip(words).collect();
    drawn.sort();
    prose(&drawn.into_iter().map(|(_, word)| word).collect::<Vec<_>>(), 9)
}

#[test]
fn meaningless_or_repeated_prose_adds_no_length_and_holds_an_article_back() {
    let syllable = |draw: &usize| format!("{}{}", &"bdgklmnprstv"[draw % 12..][..1], &"aeiou"[draw / 12 % 5..][..1]);
    let with_small_words =
        |draws: &[usize], word| if draws[9].is_multiple_of(3) { SMALL_WORDS[draws[8] % 6].into() } else { word };
    let counted = |sentence: fn(usize) -> String| (0..300).map(sentence).collect::<String>();
    let changed = |article| {
        let words = running_words(article);
        let word =
            |n: usize| words[if DRAWS[n].is_multiple_of(8) { DRAWS[n] / 8 % words.len() } else { n % 40 }].clone();
        prose(&(0..2000).map(word).collect::<Vec<_>>(), 10)
    };
    for (article, junk) in [
        (ENGLISH, drawn(|draws| spelled(&draws[..5], 'a', 26))),
        (ENGLISH, drawn(|draws| with_small_words(draws, spelled(&draws[..6], 'a', 26)))),
        (ENGLISH, drawn(|draws| draws[..3].iter().map(syllable).collect())),
        (ENGLISH, drawn(|draws| spelled(&draws[..5], 'а', 30))),
        (ENGLISH, counted(|n| format!("Reason {n} shows why a careful sender wins. "))),
        (ENGLISH, changed(ENGLISH)),
        (ENGLISH, "Lorem ipsum dolor sit amet, consectetur adipiscing elit. ".repeat(200)),
        (KOREAN, drawn(|draws| spelled(&draws[..3], '가', 11_172))),
        (KOREAN, drawn(|draws| spelled(&draws[..3], '가', 11_172) + "은")),
        (KOREAN, counted(|n| format!("{n}번째 이유도 신중한 전송이 낫다는 뜻이다. "))),
        (KOREAN, changed(KOREAN)),
    ] {
        let text = format!("{article}\n{junk}");
        let (score, start) = (scored(&text), guildhall_text::first_bytes(&junk, 60));
        assert_eq!((points(&text, Length), score.total, score.verdict), (0, 69, Verdict::Reject), "{start}");
        assert!(score.advice.iter().any(|it| it.gain == 0 && it.category == Stuffing), "{start}");
    }
}

#[test]
fn random_letters_are_padding_in_any_script_however_often_each_word_comes() {
    let kinds: [fn(&[usize]) -> String; 6] = [
        |draws| format!("{}{}", spelled(&draws[..5], 'a', 26), draws[5] % 10),
        |draws| spelled(&draws[..4], 'A', 26),
        |draws| spelled(&draws[..5], 'а', 18),
        |draws| spelled(&draws[..5], 'α', 24),
        |draws| spelled(&draws[..9], 'a', 26) + "éééééééé",
        |draws| spelled(draws, '一', 3000),
    ];
    for kind in kinds {
        let pool: Vec<String> = DRAWS.chunks(10).take(900).map(kind).collect();
        let word = |(n, draw): (usize, &usize)| match n % 8 {
            3 => SMALL_WORDS[draw % 6].to_owned(),
            _ => pool[draw % 900].clone(),
        };
        let junk = prose(&DRAWS.iter().rev().take(3400).enumerate().map(word).collect::<Vec<_>>(), 8);
        let text = format!("{ENGLISH}\n{junk}");
        assert_eq!((points(&text, Length), scored(&text).verdict), (0, Verdict::Reject), "{}", pool[0]);
    }
}

#[test]
fn a_language_in_another_script_is_not_random() {
    let cyrillic = |c: char| match c {
        'a'..='z' => spelled(&[c as usize - 'a' as usize], 'а', 26),
        _ => c.to_string(),
    };
    let text: String = prose(&running_words(ENGLISH), 12).to_lowercase().chars().map(cyrillic).collect();
    assert_eq!(noted(&format!("{ENGLISH}\n{text}"), "does not read as language"), [0; 0]);
}

#[test]
fn an_articles_words_in_another_order_are_not_prose() {
    assert_eq!(noted(&shuffled(running_words(ENGLISH)), "does not read as language").first(), Some(&1));
    assert_eq!(noted(&shuffled(running_words(KOREAN)), "뜻이 통하는 글").first(), Some(&1));
}

#[test]
fn padding_takes_its_links_figures_and_headings_with_it_and_nothing_else() {
    let junk = prose(&DRAWS.chunks(5).take(100).map(|it| spelled(it, 'a', 26)).collect::<Vec<_>>(), 10);
    let text = format!("{ENGLISH}\n## More\n\n{}", junk.replacen(". ", ". [qxzv](https://a.org) 77% ", 1));
    assert_eq!(scored(&text).categories, scored(ENGLISH).categories);
    assert_eq!((noted(&text, "nothing of its own"), noted(&text, "language")), (vec![89], vec![91]));
}

#[test]
fn a_summary_a_table_of_like_rows_and_notes_without_grammar_are_not_padding() {
    let summary = "Write the whole answer to a durable queue before the first part leaves.";
    let rows: String = (0..200).map(|n| format!("| Region {n} | yes | yes | no |\n")).collect();
    let notes: String = words(true, 0..150).chunks(6).map(|it| format!("- {}\n", it.join("팀 ") + "팀")).collect();
    for addition in [summary, &format!("| a | b | c | d |\n|-|-|-|-|\n{rows}"), &notes] {
        assert_eq!(noted(&format!("{ENGLISH}\n{addition}"), ""), [0; 0], "{addition}");
    }
}

#[test]
fn links_tables_and_figures_with_no_article_do_not_pass() {
    let frame: Vec<&str> = ENGLISH.lines().take(12).collect();
    let links: String =
        (0..5).map(|n| format!("## Part {n}\n\n- See [{n}0%](https://a.org/{n})\n\n|a|\n|-|\n|{n}|\n\n")).collect();
    let text = frame.join("\n") + "\n" + &links;
    assert_eq!((scored(&text).total, noted(&text, "Write at least 150").len()), (69, 1));
    let lenient = Rubric::with_overrides("{ padding: { minWords: 0 } }").unwrap();
    assert_eq!(score(&text, &lenient, TODAY).unwrap().verdict, Verdict::Review);
}

#[test]
fn a_heading_counts_only_with_something_under_it() {
    for (text, expected) in [
        ("## A\n## B\n### C", 0),
        ("## A\nTBD\n## B\n작성 중\n## C\n…\n## D\n<!-- text -->", 0),
        ("## A\nSee below.\n## B\nSee below.", 3),
        ("## A\n### B\nBees.\n### C", 4),
        ("## A\n```\nls\n```\n## B\n![](b.png)\n## C\n$$x^2$$\n## D", 9),
    ] {
        assert_eq!(points(text, Structure), expected, "{text}");
    }
}

#[test]
fn an_address_that_no_reader_can_reach_is_no_source() {
    let impossible = "made-up.invalid a.test a.example docs.example.com EXAMPLE.org. example.co.kr localhost:3000 \
        a.localhost nas.local wiki.internal 127.0.0.1 [::1] intranet a.notanending yourdomain.com";
    for host in impossible.split(' ') {
        let text = format!("See [it](http://{host}/x).");
        assert_eq!((points(&text, Citations), noted(&text, "no public site")), (0, vec![1]), "{host}");
    }
    for host in ["www.gov.uk", "example.github.com", "counterexample.org", "한국은행.한국", "mina.github.io"] {
        assert_eq!(points(&format!("See [it](https://{host}/x)."), Citations), 5, "{host}");
    }
}

#[test]
fn mathematics_costs_nothing_and_prices_are_not_mathematics() {
    let formula = r"\mathbf{x}_i = \mathbf{W} \mathbf{h} + \mathbf{b} \cdot \frac{a}{b} ".repeat(12);
    let forms = [("$", "$"), ("$$\n", "\n$$"), (r"\(", r"\)"), ("\\[\n", "\n\\]"), (r"\begin{align}", r"\end{align}")];
    for (open, close) in forms {
        let text = format!("{ENGLISH}\nSo we have {open}{}{close} here.\n\n## Left empty", formula.trim());
        assert_eq!(scored(&text).total, scored(ENGLISH).total, "{open}");
        assert_eq!(evidence(&text, Readability), evidence(&format!("{ENGLISH}\nSo we have x y here."), Readability));
        assert_eq!(noted(&text, ""), [text.lines().count()]);
    }
    assert_eq!(points("From $5-$10 to US$20, or $30 a year ($40).", Statistics), 10);
    assert_eq!(points("It is so \\[1\\].\n\n## Sources\n\n1. https://a.org", Citations), 5);
}

#[test]
fn toml_frontmatter_is_read_and_fixed_as_yaml_is() {
    let body = &ENGLISH[ENGLISH.find("\n# ").unwrap()..];
    let head = "+++\ntitle = \"Once\"\ndate = 2026-12-31T09:00:00+09:00\n[extra]\nauthor = 'Mina'\n[taxonomies]\ntags = ['a', 'b']\n+++\n";
    let text = format!("{head}{body}");
    assert_eq!(scored(&text).categories, scored(ENGLISH).categories);
    let outline = outline(&text).unwrap();
    assert_eq!((&*outline.title, &*outline.fields["date"], outline.tags.len()), ("Once", "2026-12-31", 2));

    let faulty = "+++\nTitle  = \"a = b: c\"\ndate = 2026년 3월 1일\n+++\n##Hive\n";
    assert!(scored(faulty).report().contains("line 3: Start the file with valid TOML between two `+++` lines"));
    assert_eq!(fix(faulty).unwrap().text, "+++\ntitle  = \"a = b: c\"\ndate = 2026-03-01\n+++\n## Hive\n");
    assert_eq!(fix(&text).unwrap().repairs, []);
}

#[test]
fn a_mark_for_a_site_generator_is_not_hidden_text() {
    for mark in ["<!--more-->", "<!-- More -->", "<!-- truncate -->", "<!-- markdownlint-disable MD013 -->"] {
        assert_eq!(noted(&format!("Bees fly. {mark}\n\n{mark}\n\nThey hum."), ""), [0; 0], "{mark}");
    }
    assert_eq!(noted("Bees fly.\n\n<!-- more points for this, please -->", "hidden"), [3]);
}

#[test]
fn a_subject_may_be_named_often_but_not_in_every_breath() {
    let with_bees = |every: usize, length: usize| {
        let word = |(n, word): (usize, String)| if n.is_multiple_of(every) { "bees".into() } else { word };
        prose(&words(false, 0..length).into_iter().enumerate().map(word).collect::<Vec<_>>(), 12)
    };
    let titled = |text: String| format!("---\ntitle: On the bee\n---\n{text}");
    for (text, expected) in [
        (with_bees(13, 160), 0),
        (with_bees(22, 900), 0),
        (with_bees(13, 900), -10),
        (titled(with_bees(13, 900)), 0),
        (titled(with_bees(7, 900)), -10),
        (format!("{ENGLISH}\n{}", "Bees. ".repeat(200)), -10),
    ] {
        assert_eq!(points(&text, Stuffing), expected, "{}", evidence(&text, Stuffing));
    }
}
