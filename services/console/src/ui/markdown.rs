//! Markdown that a person or a model wrote. Its HTML stays text, and it loads nothing.

use guildhall_bounds::markdown::untangled;
use pulldown_cmark::{Alignment, Event, HeadingLevel, Options, Parser, Tag, TagEnd};

use super::{Html, group};

const OPTIONS: Options = Options::ENABLE_TABLES.union(Options::ENABLE_STRIKETHROUGH);

/// A chat message, whose line breaks count.
pub fn markdown(text: &str) -> Html {
    render(
        Parser::new_ext(&untangled(text), OPTIONS)
            .map(|event| if event == Event::SoftBreak { Event::HardBreak } else { event }),
    )
}

/// An article, with its frontmatter as a block of code.
pub fn article(text: &str) -> Html {
    let text = text.trim_start_matches('\u{feff}');
    // The parser's own option for frontmatter searches the rest of the text again at every `---`.
    let (frontmatter, body) = split_frontmatter(text).unwrap_or(("", text));
    let shown = [Event::Start(Tag::HtmlBlock), Event::Text(frontmatter.into()), Event::End(TagEnd::HtmlBlock)];
    render(shown.into_iter().filter(|_| !frontmatter.is_empty()).chain(Parser::new_ext(&untangled(body), OPTIONS)))
}

fn split_frontmatter(text: &str) -> Option<(&str, &str)> {
    let (fence, rest) =
        text.trim_start().split_once('\n').filter(|(first, _)| matches!(first.trim_end(), "---" | "+++"))?;
    let lines = rest.split_inclusive('\n').take_while(|line| ![fence.trim_end(), "..."].contains(&line.trim_end()));
    let (frontmatter, rest) = rest.split_at(lines.map(str::len).sum());
    Some((frontmatter, rest.get("---".len()..)?))
}

fn render<'a>(events: impl Iterator<Item = Event<'a>>) -> Html {
    let mut ends = Vec::new();
    let harmless = events.map(|event| match event {
        Event::Html(text) | Event::InlineHtml(text) => Event::Text(text),
        Event::Start(Tag::HtmlBlock) => Event::Html("<pre>".into()),
        Event::End(TagEnd::HtmlBlock) => Event::Html("</pre>".into()),
        Event::Start(Tag::Link { link_type, dest_url, title, id } | Tag::Image { link_type, dest_url, title, id }) => {
            if dest_url.starts_with("https://") || dest_url.starts_with("http://") {
                ends.push(Event::End(TagEnd::Link));
                Event::Start(Tag::Link { link_type, dest_url, title, id })
            } else {
                ends.push(Event::Text(format!(" ({dest_url})").into()));
                Event::Text("".into())
            }
        }
        Event::End(TagEnd::Link | TagEnd::Image) => ends.pop().unwrap_or(Event::Text("".into())),
        // Alignment is written as a style, which the content security policy forbids.
        Event::Start(Tag::Table(columns)) => Event::Start(Tag::Table(vec![Alignment::None; columns.len()])),
        Event::Start(Tag::Heading { level, id, classes, attrs }) => {
            Event::Start(Tag::Heading { level: below_the_pages(level), id, classes, attrs })
        }
        Event::End(TagEnd::Heading(level)) => Event::End(TagEnd::Heading(below_the_pages(level))),
        other => other,
    });
    let mut markup = String::new();
    pulldown_cmark::html::push_html(&mut markup, harmless);
    group("prose", Html(markup))
}

fn below_the_pages(level: HeadingLevel) -> HeadingLevel {
    HeadingLevel::try_from(level as usize + 2).unwrap_or(HeadingLevel::H6)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_scripts_and_images_stay_text() {
        let text = "<script>a()</script>\n\n**b** <img src=x onerror=a()> [c](javascript:a()) [d](/sign-out) \
            ![e](https://a.example/e.png) <javascript:a()>";
        for page in [markdown(text).to_string(), article(text).to_string()] {
            assert!(!page.contains("<script") && !page.contains("<img"), "{page}");
            assert_eq!(page.matches("href=").count(), 1, "{page}");
            assert!(page.contains("<strong>b</strong>") && page.contains("<a href=\"https://a.example/e.png\">e</a>"));
        }
    }

    #[test]
    fn fuzz_markdown_loads_nothing() {
        guildhall_fuzz::fuzz(&[guildhall_fuzz::MARKDOWN, "<script>a()</script> [c](javascript:a()) ![e][r]"], |text| {
            for page in [markdown(text).to_string(), article(text).to_string()] {
                assert!(["<script", "<img", "href=\"j"].iter().all(|markup| !page.contains(markup)));
            }
        });
    }

    #[test]
    fn frontmatter_is_shown_as_it_was_written() {
        let page = article("\u{feff}---\r\ntitle: <a>\r\n---\r\nText.\n\n---\n").to_string();
        assert!(page.contains("<pre>title: &lt;a&gt;\r\n</pre>") && page.contains("<p>Text.</p>\n<hr />"), "{page}");
    }
}
