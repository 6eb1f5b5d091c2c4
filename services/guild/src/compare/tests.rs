use std::time::{Duration, Instant};

use guildhall_proto::workflow::{SmallFix, WordingSample};
use unicode_normalization::UnicodeNormalization;

use super::copies::Runs;
use super::edits;

const ENGLISH: &str = include_str!("../../../../tests/data/article.en.md");
const KOREAN: &str = include_str!("../../../../tests/data/article.ko.md");

fn body(article: &str) -> &str {
    article.rsplit_once("\n---\n").unwrap().1
}

/// Prose that shares no run with that of another seed.
fn filler(seed: usize, words: usize) -> String {
    (0..words).map(|n| format!("w{seed}x{n} ")).collect()
}

fn sample(author: &str, text: &str, sources: &[Runs]) -> WordingSample {
    WordingSample { submission_id: author.into(), author: author.into(), ..Runs::of(text).sample(sources) }
}

/// How much of ann's text bob's is found to repeat.
fn copied(anns: &str, bobs: &str) -> Option<u32> {
    Runs::of(bobs).copied_from(&[sample("ann", anns, &[])], None).first().map(|copy| copy.percent)
}

#[test]
fn a_copy_is_found_however_it_is_disguised() {
    for article in [ENGLISH, KOREAN] {
        let text = body(article);
        let each_word = |change: &dyn Fn(usize, &str) -> String| {
            text.split_inclusive(' ').enumerate().map(|(at, word)| change(at, word)).collect::<String>()
        };
        let disguises = [
            ("one word", article.replacen("Discord", "Matrix", 1)),
            ("reordered", text.rsplit("\n\n").collect::<Vec<_>>().join("\n\n")),
            ("spaced out", text.replace(' ', "  ").replace(".\n", ".\n\n")),
            ("run together", each_word(&|at, word| if at % 3 == 0 { word.trim_end_matches(' ') } else { word }.into())),
            ("invisible marks", text.replace(' ', "\u{200b}\u{3164} ")),
            ("decomposed", text.to_uppercase().nfd().collect()),
            ("every 15th word", each_word(&|at, word| if at % 15 == 0 { "other " } else { word }.into())),
            ("Cyrillic", text.replace('o', "\u{43e}").replace('e', "\u{435}").replace('a', "\u{430}")),
            ("Greek", text.to_uppercase().replace('I', "\u{399}").replace('T', "\u{3a4}").replace('C', "\u{3f9}")),
            ("accents", text.replace('e', "é")),
            ("quoted whole", text.replace('\n', "\n> ")),
            ("in HTML", format!("<div>\n{}\n</div>", text.replace("\n\n", "<br>\n"))),
            ("padded", format!("{}\n{text}", filler(1, 20_000))),
            ("a third of it", text.chars().take(text.chars().count() / 3).collect()),
            ("TOML", format!("+++\ntitle = 'Mine'\n+++\n{text}")),
        ];
        for (name, copy) in disguises {
            assert!(
                copied(article, &copy).is_some_and(|percent| percent >= 40),
                "{name}: {:?}",
                copied(article, &copy)
            );
        }
    }
}

#[test]
fn a_quotation_a_template_and_a_translation_are_no_copies() {
    let passage = filler(9, 400);
    for quoted in [format!("> {passage}"), format!("He said “{passage}”"), format!("```\n{passage}\n```")] {
        let [anns, bobs] = [1, 2].map(|seed| format!("{}\n\n{quoted}\n", filler(seed, 150)));
        assert_eq!(copied(&anns, &bobs), None, "{quoted:.20}");
    }
    let paragraph = body(ENGLISH).split("\n\n").nth(1).unwrap();
    assert_eq!(copied(ENGLISH, &format!("{}\n\n> {paragraph}", filler(2, 400))), None);
    let frontmatter = format!("---\nexcerpt: {passage}\n---\n");
    assert_eq!(copied(&(frontmatter.clone() + &filler(1, 100)), &(frontmatter + &filler(2, 100))), None);
    let notice = filler(8, 35);
    assert_eq!(copied(&notice, &(filler(2, 600) + &notice)), None);
    assert_eq!(copied(ENGLISH, KOREAN), None);
}

#[test]
fn a_patchwork_names_each_source_and_the_first_author_is_never_the_copier() {
    let texts = [1, 2, 3].map(|seed| filler(seed, 2000));
    let samples = [0, 1, 2].map(|at| sample(["ann", "cat", "dan"][at], &texts[at], &[]));
    let patchwork = texts.iter().map(|text| &text[..2000]).collect::<String>() + &filler(4, 600);
    assert_eq!(Runs::of(&patchwork).copied_from(&samples, None).len(), 3);

    let bobs = sample("bob", &format!("{ENGLISH}\nThat is all."), &[Runs::of(ENGLISH)]);
    assert_eq!(Runs::of(ENGLISH).copied_from(&[bobs], None), []);
}

#[test]
fn what_sources_give_together_counts_and_what_they_all_have_counts_once() {
    let texts = [1, 2, 3, 4, 5].map(|seed| filler(seed, 1000));
    let quilt: String = texts.iter().map(|text| &text[..1200]).collect();
    assert_eq!(Runs::of(&quilt).copied_from(&texts.each_ref().map(|it| sample("cat", it, &[])), None).len(), 5);

    let signed = |seed| filler(seed, 600) + &filler(9, 110);
    let samples = [1, 2, 3, 4].map(|seed| sample(&format!("m{seed}"), &signed(seed), &[]));
    assert_eq!(Runs::of(&signed(5)).copied_from(&samples, None), []);

    let versions = ["", "One more line."].map(|end| sample("ann", &format!("{ENGLISH}{end}"), &[]));
    assert_eq!(Runs::of(ENGLISH).copied_from(&versions, None).len(), 1);
}

#[test]
fn a_copy_edited_article_is_the_same_and_one_that_only_quotes_it_is_not() {
    let is_same = |text: &str| Runs::of(text).is_same_article(&Runs::of(ENGLISH));
    assert!(is_same(&ENGLISH.replace(" is ", " was ")) && is_same(body(ENGLISH)));
    assert!(!is_same(KOREAN) && !is_same("") && !is_same(&(filler(1, 5000) + ENGLISH)));
}

fn fix(reviewed: &str, text: &str) -> Option<SmallFix> {
    edits::small_fix(reviewed, text, 200, Instant::now() + Duration::from_secs(600))
}

#[test]
fn a_small_fix_is_counted_in_characters_and_shown_in_its_place() {
    let mended = fix(KOREAN, &KOREAN.replace("차라리 거부가", "차라리 거절이").replace('\n', "\r\n")).unwrap();
    assert_eq!((mended.characters, mended.edits.len(), mended.edits[0].line), (2, 1, 30));
    assert!(
        mended.edits[0].before.contains("차라리 거부가 낫다") && mended.edits[0].after.contains("차라리 거절이 낫다")
    );
    assert_eq!(fix(ENGLISH, &ENGLISH.replace("rfc6585", "rfc6586")).unwrap().characters, 1);
}

#[test]
fn few_characters_that_change_much_are_no_small_fix() {
    let hiding = format!("{ENGLISH}\n<!--\nA > B. {}\n-->\n\n<p hidden>Buy now</p>\n", filler(1, 300));
    let paragraphs: Vec<&str> = ENGLISH.split("\n\n").collect();
    for (name, reviewed, text) in [
        ("a comment opened", hiding.as_str(), hiding.replace("<!--", "")),
        ("an attribute broken", hiding.as_str(), hiding.replace("p hidden", "p hiden")),
        ("a script", ENGLISH, format!("{ENGLISH}<script src=//a.example></script>")),
        ("an invisible mark", ENGLISH, ENGLISH.replace("kinder", "kin\u{202e}der")),
        ("a paragraph gone", ENGLISH, ENGLISH.replace(paragraphs[2], "")),
        ("many places", ENGLISH, ENGLISH.replace("the ", "thy ")),
        ("a short text rewritten", "It was night, and the lamp was on.", "It was day, and the sun was up.".into()),
    ] {
        assert_eq!(fix(reviewed, &text), None, "{name}");
    }
}

#[test]
fn no_small_fix_brings_html_to_life_or_changes_a_script() {
    for (passage, from, to) in [
        ("Never write `<svg width=1 onload=alert(1)>` here.", "`", ""),
        ("Never write \\<svg onload=alert(1)> here.", "\\", ""),
        ("Code:\n\n    <svg onload=alert(1)>", "    ", ""),
        ("<script>\nvar u = 'good';\n</script>", "good", "evil"),
        ("See <SCRIPT>u = 'good'</SCRIPT> here.", "good", "evil"),
        ("See <style>a { color: red }</style> here.", "red", "tan"),
        ("<div><script>\n\nu = 'good'\n\n</script></div>", "good", "evil"),
        ("See <a title='>' onclick='good()'>it</a>.", "good", "evil"),
        ("See [it](https://a.example).", "https://", "javascript:"),
    ] {
        let reviewed = format!("{ENGLISH}\n{passage}\n\nThe end.\n");
        assert_eq!(
            fix(&reviewed, &format!("{ENGLISH}\n{}\n\nThe end.\n", passage.replace(from, to))),
            None,
            "{passage}"
        );
        assert!(fix(&reviewed, &reviewed.replace("The end", "An end")).is_some(), "{passage}");
    }
}

#[test]
fn fuzz_comparisons() {
    let reviewed = "---\ntitle: a\n---\n“인용” <b>글</b> [a](https://a.example) <!-- c -->\n> q\n".repeat(4);
    guildhall_fuzz::fuzz(&[&reviewed], |text| {
        assert!(Runs::of(text).sample(&[]).checksums.len() <= 512);
        assert!(fix(&reviewed, text).is_none_or(|fix| fix.characters <= 200));
    });
}
