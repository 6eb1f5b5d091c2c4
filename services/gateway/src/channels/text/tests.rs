use proptest::prelude::*;
use unicode_segmentation::UnicodeSegmentation;

use super::*;
use crate::platforms::{discord, slack, telegram};

#[derive(Clone, Copy, PartialEq)]
enum Platform {
    Discord,
    Telegram,
    Slack,
}

fn parts(markdown: &str, speaker: Option<&str>, platform: Platform, limit: usize) -> Vec<PostPart> {
    let platform = [&discord::PLATFORM, &telegram::PLATFORM, &slack::PLATFORM][platform as usize];
    super::parts(markdown, speaker, &platform.dialect, limit, |_| false)
}

const PLATFORMS: [Platform; 3] = [Platform::Discord, Platform::Telegram, Platform::Slack];

fn markup(markdown: &str, platform: Platform, limit: usize) -> Vec<String> {
    parts(markdown, None, platform, limit).into_iter().map(|part| part.markup).collect()
}

fn one(markdown: &str, platform: Platform) -> String {
    markup(markdown, platform, 2000).join("<cut>")
}

#[test]
fn a_long_text_is_cut_between_paragraphs() {
    let (first, second) = ("가나다 ".repeat(20), "라마바 ".repeat(20));
    assert_eq!(markup(&format!("{first}\n\n{second}"), Platform::Discord, 100), [first.trim(), second.trim()]);
}

#[test]
fn backticks_followed_by_text_do_not_close_a_fence() {
    let body = format!("{}```not the end\n{}", "let a = 1;\n".repeat(150), "let b = 2;\n".repeat(150));
    let parts = markup(&format!("```rust\n{body}```\nAfter."), Platform::Discord, 2000);
    assert_eq!(parts.len(), 2);
    assert!(parts[0].starts_with("```rust\nlet a") && parts[0].ends_with(";\n```"));
    assert!(parts[1].starts_with("```rust\nlet b") && parts[1].ends_with(";\n```\nAfter."));
    assert!(parts.iter().all(|part| part.chars().count() <= 2000 && part.matches("```").count() == 2));
}

#[test]
fn code_that_fits_a_message_is_not_cut() {
    let (intro, code) = ("word ".repeat(8), "line\n".repeat(16));
    let parts = markup(&format!("{intro}\n```\n{code}```"), Platform::Discord, 100);
    assert_eq!(parts, [intro.trim().to_owned(), format!("```\n{code}```")]);
}

#[test]
fn telegram_gets_escaped_balanced_html() {
    let html = |markdown| one(markdown, Platform::Telegram);
    assert_eq!(html("Kim <kim@example.com> & <b>x"), "Kim &lt;kim@example.com&gt; &amp; &lt;b&gt;x");
    assert_eq!(
        html("# Plan\n\n**a *b***, `x<y`, ~~no~~"),
        "<b>Plan</b>\n\n<b>a <i>b</i></b>, <code>x&lt;y</code>, <s>no</s>"
    );
    assert_eq!(html("[a](https://e.com/?a=1&b=\"2\")"), "<a href=\"https://e.com/?a=1&amp;b=&quot;2&quot;\">a</a>");
    assert_eq!(html("3. a\n   - b\n4. c\n\n> q\n> > r"), "3. a\n   • b\n4. c\n\n<blockquote>q\n\nr</blockquote>");
    assert_eq!(html("```py\na<b\n```"), "<pre><code class=\"language-py\">a&lt;b</code></pre>");
    assert_eq!(html("See [1].\n\n[1]: https://e.com"), "See [1].\n\n[1]: https://e.com");
}

#[test]
fn slack_gets_mrkdwn_that_works_beside_korean_particles() {
    let text = one("**배포**는 [문서](https://e.com) *참고*", Platform::Slack);
    assert_eq!(text, "*배포*\u{200b}는 <https://e.com|문서> _참고_");
}

#[test]
fn korean_prose_keeps_its_bold_and_its_ranges() {
    let text = one("**배포(CD)**는 3~5일, **\"검토\"**는 7~9일~ 좋아요~ f(**a, **b)", Platform::Telegram);
    assert_eq!(text, "<b>배포(CD)</b>는 3~5일, <b>\"검토\"</b>는 7~9일~ 좋아요~ f(**a, **b)");
}

#[test]
fn slack_text_can_name_a_person_but_never_a_crowd() {
    for crowd in
        ["<!channel>", "<!here|x>", "a <!subteam^S1>", "[x](!everyone)", "`<!here>`", "&lt;!here&gt;", "<@!here>"]
    {
        assert!(!one(crowd, Platform::Slack).contains('<'), "{crowd}");
    }
    assert_eq!(one("<@U42> see this", Platform::Slack), "<@U42> see this");
}

#[test]
fn a_table_becomes_aligned_code() {
    let table = one("| 이름 | n |\n|--|--|\n| abcdef | 10 |", Platform::Discord);
    assert_eq!(table, "```\n이름   | n\n-------|---\nabcdef | 10\n```");
}

#[test]
fn the_speaker_is_named_without_breaking_the_first_block() {
    let named = |markdown| parts(markdown, Some("Ada"), Platform::Discord, 2000).remove(0).markup;
    assert_eq!(named("Done."), "**Ada:** Done.");
    assert_eq!(named("# Plan"), "**Ada:**\n# Plan");
}

#[test]
fn a_character_longer_than_a_message_is_still_sent() {
    let parts = markup(&format!("a{}", "\u{301}".repeat(500)), Platform::Discord, 100);
    assert_eq!(parts.iter().map(|part| part.chars().count()).collect::<Vec<_>>(), [100, 100, 100, 100, 100, 1]);
}

/// Characters that no markup uses, so each must come out once, whole and in order.
const CONTENT: &[&str] = &["한", "글", "\u{1112}\u{1161}\u{11ab}", "👨‍👩‍👧‍👦", "🇰🇷", "👍🏽", "é", "Ж"];

fn content(text: &str) -> Vec<&str> {
    text.graphemes(true).filter(|it| !it.is_ascii() && *it != "•").collect()
}

fn line() -> impl Strategy<Value = String> {
    let piece = prop_oneof![6 => prop::sample::select(CONTENT), 2 => prop::sample::select(&[" ", ". ", " & ", " < ", " **é** "][..])];
    prop::collection::vec(piece, 1..90).prop_map(|pieces| format!("é{}", pieces.concat()))
}

fn document() -> impl Strategy<Value = String> {
    let lines = || prop::collection::vec(line(), 1..4).prop_map(|lines| lines.join("\n"));
    let block = prop_oneof![
        lines(),
        lines().prop_map(|body| format!("```rust\n{body}\n```rest\n{body}\n```")),
        lines().prop_map(|body| format!("````md\n{body}\n```js\n{body}\n```\n````")),
        lines().prop_map(|body| format!("~~~\n```\n{body}\n~~~")),
        line().prop_map(|body| format!("- {body}\n  ```\n  {body}\n  ```")),
        line().prop_map(|body| format!("> ```\n> {body}\n> ```")),
    ];
    prop::collection::vec(block, 1..6).prop_map(|blocks| blocks.join("\n\n"))
}

proptest! {
    #![proptest_config(ProptestConfig::with_cases(64))]

    #[test]
    fn parts_fit_lose_nothing_and_close_their_fences(markdown in document(), limit in 100_usize..600) {
        for platform in PLATFORMS {
            let parts = parts(&markdown, None, platform, limit);
            for PostPart { markup, plain, .. } in &parts {
                let length = match platform {
                    Platform::Discord => markup.chars().count(),
                    Platform::Telegram => plain.encode_utf16().count(),
                    Platform::Slack => markup.encode_utf16().count(),
                };
                prop_assert!(length <= limit, "{length} in {markup}");
                match platform {
                    Platform::Telegram => prop_assert_eq!(markup.matches("<pre>").count(), markup.matches("</pre>").count()),
                    _ => prop_assert_eq!(markup.matches("```").count() % 2, 0, "{}", markup),
                }
            }
            let joined = parts.into_iter().map(|part| part.markup).collect::<Vec<_>>().join("\n").replace('\u{200b}', "");
            prop_assert_eq!(content(&joined), content(&markdown));
        }
    }

    #[test]
    fn code_stays_code_in_every_part(markdown in document(), limit in 100_usize..600) {
        let code = |text: &str| -> String {
            blocks::parse(text).into_iter().filter(|block| block.language.is_some()).map(|block| block.text + "\n").collect()
        };
        let sent: String = markup(&markdown, Platform::Discord, limit).iter().map(|part| code(part)).collect();
        let (sent, written) = (sent.replace('\u{200b}', ""), code(&markdown));
        prop_assert_eq!(content(&sent), content(&written));
    }

    #[test]
    fn any_text_fits_and_pings_no_crowd(markdown in "([<>!@&`*_~#|\\[\\]():\\\\\n\t -]|here|한|👍|https://a){0,400}") {
        for part in parts(&markdown, Some("Ada"), Platform::Slack, 100) {
            prop_assert!(part.markup.encode_utf16().count() <= 100 && !part.markup.contains("<!"), "{}", part.markup);
        }
    }
}

#[test]
fn a_list_too_deep_to_show_keeps_its_words() {
    let deep = format!("{}한 [글](https://e.com)", "- ".repeat(50));
    assert!(one(&deep, Platform::Telegram).ends_with("• 한 (https://e.com) 글"));
    let tangled = format!("{}a\n{}", "- ".repeat(1000), "b\n".repeat(3500));
    let sent = markup(&tangled, Platform::Telegram, 4096);
    assert_eq!((sent.len(), sent.concat().matches('b').count(), sent.concat().matches('-').count()), (3, 3500, 1000));
}

#[test]
fn a_table_of_empty_cells_is_not_padded_into_many_messages() {
    let table =
        format!("{}\n{}\n{}", format!("|{}", "a".repeat(40)).repeat(10), "|-".repeat(10), "|||||||||b\n".repeat(100));
    assert_eq!(markup(&table, Platform::Telegram, 4096).len(), 1);
}

#[test]
fn fuzz_replies_fit_and_do_not_multiply() {
    guildhall_fuzz::fuzz(&[guildhall_fuzz::MARKDOWN], |text| {
        for platform in PLATFORMS {
            let parts = parts(text, Some("Ada"), platform, 500);
            let shown = |part: &PostPart| {
                if platform == Platform::Telegram { &part.plain } else { &part.markup }.chars().count()
            };
            assert!(parts.iter().all(|part| shown(part) <= 500));
            assert!(parts.len() <= 200 + text.len() / 10, "{} parts", parts.len());
        }
    });
}
