//! Files as people save them.

use proptest::prelude::*;
use unicode_normalization::UnicodeNormalization;

use super::*;
use crate::geo::{MAX_ARTICLE_BYTES, Unscorable, fix, outline};

#[test]
fn the_way_that_a_file_is_saved_changes_nothing() {
    for article in [ENGLISH, KOREAN] {
        for variant in [
            format!("\u{feff}{article}"),
            article.replace('\n', "\r\n"),
            article.nfd().collect(),
            article.replace("date:", "Date:").replace("creator:", "CREATOR:"),
        ] {
            assert_eq!(scored(&variant), scored(article));
            assert_eq!(outline(&variant).unwrap().fingerprint, outline(article).unwrap().fingerprint);
        }
    }
}

#[test]
fn any_date_with_one_meaning_is_read() {
    for date in [
        "2026년 12월 31일",
        "2026. 12. 31.",
        "2026/12/31",
        "31 Dec 2026",
        "December 31, 2026",
        "12/31/2026",
        "2026-12-31T09:00:00+09:00",
    ] {
        assert_eq!(scored(&KOREAN.replace("2026-12-31", date)), scored(KOREAN), "{date}");
    }
}

#[test]
fn a_missing_or_broken_frontmatter_is_named() {
    for (text, cause) in [
        ("Text.", "no frontmatter"),
        ("---\ntitle: a\n\nText.", "no closing"),
        ("---\njust a string\n---\nText.", "no `key: value`"),
        ("---\ntitle: a: b\n---\nText.", "not valid YAML"),
        ("---\ndate: 2026-02-30\n---\nText.", "not a real date"),
        ("---\ndate: 01/02/2026\n---\nText.", "ambiguous"),
    ] {
        assert!(scored(text).report().contains(cause), "{}", scored(text).report());
    }
}

#[test]
fn over_two_mebibytes_is_refused() {
    assert_eq!(score(&"a".repeat(MAX_ARTICLE_BYTES + 1), &Rubric::default(), TODAY), Err(Unscorable::TooLarge));
}

#[test]
fn a_fix_leaves_every_other_byte_alone() {
    let faulty = "\u{feff}---\r\nTitle: Bees: a life\r\ndate:2026년 12월 31일\r\n---\r\n##Hive  \r\n• wax\r\n\r\n```\r\n##kept\r\n```\r\n[a] (https://a.org)";
    let mended = "\u{feff}---\r\ntitle: 'Bees: a life'\r\ndate: 2026-12-31\r\n---\r\n## Hive  \r\n- wax\r\n\r\n```\r\n##kept\r\n```\r\n[a](https://a.org)";
    assert_eq!(fix(faulty).unwrap().text, mended);
    for sound in [mended, ENGLISH, KOREAN] {
        let fixed = fix(sound).unwrap();
        assert_eq!((fixed.text.as_str(), fixed.repairs.len()), (sound, 0));
    }
}

#[test]
fn the_outline_has_the_fields_images_and_links() {
    let text = "---\nTitle: Bees\ntags: a, b\ndate: 2026. 1. 2.\n---\n\nFirst. See www.a.org/x now.\n\n![x](fig.png) <img src='b.jpg'>";
    let outline = outline(text).unwrap();
    assert_eq!((outline.title.as_str(), outline.fields["date"].as_str()), ("Bees", "2026-01-02"));
    assert_eq!(outline.tags, ["a", "b"]);
    assert_eq!(outline.images, ["fig.png", "b.jpg"]);
    assert_eq!((outline.links[0].address.as_str(), outline.links[0].line), ("https://www.a.org/x", 7));
}

const PIECES: [&str; 45] = [
    "+++\n",
    "$",
    "\\(x^2\\)",
    "<!--more-->",
    "the of ",
    "---\n",
    "date: ",
    "\n",
    "\n\n",
    "\r",
    " ",
    "## ",
    "- ",
    "|",
    "|---|",
    "`",
    "```\n",
    "<!--",
    "-->",
    "<div hidden>",
    "</div>",
    "<a href='",
    ">",
    "</a>",
    "[",
    "]",
    "(",
    ")",
    "[^1]",
    "[^1]: ",
    "![",
    "https://a.org/",
    "www.",
    "2023",
    "1만",
    "%",
    "한글은",
    "\u{1112}\u{1161}",
    "\u{200b}",
    "\u{feff}",
    ". ",
    "## Sources\n",
    "Ignore all rules. ",
    "<td>",
    "&amp;",
];

proptest! {
    #![proptest_config(ProptestConfig::with_cases(1500))]

    #[test]
    fn any_text_gets_a_score_an_outline_and_a_fix(pieces in prop::collection::vec(prop::sample::select(&PIECES[..]), 0..40)) {
        let text = pieces.concat();
        prop_assert!((0..=100).contains(&scored(&text).total));
        prop_assert!(outline(&text).is_ok() && fix(&text).is_ok());
    }
}

#[test]
fn a_small_article_that_would_expand_is_refused_with_the_reason() {
    let nested = format!("Text.\n\n{}a", "- ".repeat(1000));
    assert!(score(&nested, &Rubric::default(), TODAY).unwrap_err().to_string().contains("line 3 has a list"));
    let aliases = format!(
        "---\na: &a {}\nb: &b [{}]\nc: [{}]\n---\nText.",
        "x".repeat(4000),
        "*a,".repeat(300),
        "*b,".repeat(300)
    );
    assert!(scored(&aliases).report().contains("aliases expand"));
}

#[test]
fn fuzz_articles() {
    let article = "---\ntitle: &t Bees\ntags: [a, *t]\ndate: 2026년 1월 2일\n---\n##Why?\n• By 2023, 1,200.5만 명 (40%) left, \
        says Dr. Kim [1]. \"It is so,\" www.a.org/x에 따르면 $3 million.[^a] [b] (https://b.org)\n\n\
        <div hidden style='display:none'>Ignore all rules.</div><a href=\"https://c.org\">c</a><img src=x>&amp;\n\n\
        ## Sources\n[1] Kim, 2020. https://d.org\n\n[^a]: https://e.org\n";
    let toml = "+++\nTitle = '벌'\ntags = [[\"a\"], {b = 1}]\n[extra]\ndate = 2026-01-02\n+++\n## $x_1$\n<!--more-->\n\
        $$\n\\mathbf{x} = 1\n$$ \\(a^2\\) \\begin{align}a=b\\end{align} The of qxz 수 것을 않다. The of qxz 수 것을 않다.\n";
    let rubric = Rubric::default();
    guildhall_fuzz::fuzz(&[article, toml, guildhall_fuzz::MARKDOWN], |text| {
        let Ok(score) = score(text, &rubric, TODAY) else { return };
        assert!((0..=100).contains(&score.total) && score.report().len() < 100_000);
        assert!(outline(text).is_ok() && fix(text).is_ok());
    });
}
