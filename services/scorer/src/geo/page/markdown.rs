//! Feeds a Markdown parse to the page builder.

use pulldown_cmark::{Event, Options, Parser, Tag, TagEnd, TextMergeWithOffset};

use super::Page;
use super::builder::{Builder, Element};
use super::html::Html;
use crate::geo::notice::NoticeKind;

/// CommonMark with GitHub's extensions.
pub fn parser(markdown: &str) -> Parser<'_> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_FOOTNOTES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    Parser::new_ext(markdown, options)
}

pub fn read(markdown: &str, first_line: usize) -> Page {
    let line_ends: Vec<usize> = markdown.match_indices('\n').map(|(at, _)| at).collect();
    let line_at = |offset| first_line + line_ends.partition_point(|&end| end < offset);
    let mut reader = Reader::default();
    let parser = parser(markdown);
    // `[//]: # (text)` is Markdown's way of writing a comment.
    for (_, definition) in parser.reference_definitions().iter() {
        if matches!(&*definition.dest, "#" | "") && definition.title.is_some() {
            reader.page.line = line_at(definition.span.start);
            reader.page.notice(NoticeKind::HiddenText);
        }
    }
    for (event, range) in TextMergeWithOffset::new(parser.into_offset_iter()) {
        reader.page.line = line_at(range.start);
        reader.read(event, &markdown[range.end..]);
    }
    reader.page.finish()
}

#[derive(Default)]
struct Reader {
    page: Builder,
    html: Html,
    /// The parser hands over an HTML block line by line, and a tag may span lines.
    html_block: String,
    open_images: usize,
}

impl Reader {
    fn read(&mut self, event: Event<'_>, following: &str) {
        let page = &mut self.page;
        match event {
            Event::Start(Tag::Image { dest_url, title, .. }) => {
                page.image(&dest_url);
                page.inspect(&title);
                self.open_images += 1;
            }
            Event::End(TagEnd::Image) => self.open_images -= 1,
            Event::Text(text) if self.open_images > 0 => page.inspect(&text),
            _ if self.open_images > 0 => {}

            Event::Html(html) => self.html_block.push_str(&html),
            Event::End(TagEnd::HtmlBlock) => {
                self.html.read(&std::mem::take(&mut self.html_block), page);
            }
            Event::InlineHtml(html) => self.html.read(&html, page),
            Event::Text(text) | Event::Code(text) if self.html.is_hiding() => {
                self.html.hide(&text, page);
            }
            Event::FootnoteReference(_) if self.html.is_hiding() => {}

            Event::Text(text) => page.text(&text),
            Event::Code(code) => {
                page.open(Element::Code);
                page.text(&code);
                page.close(Element::Code);
            }
            Event::SoftBreak | Event::HardBreak => page.line_break(following.starts_with('[')),
            Event::FootnoteReference(label) => page.refer_to_footnote(&label),
            Event::Start(Tag::FootnoteDefinition(label)) => page.set_footnote(Some(&label)),
            Event::End(TagEnd::FootnoteDefinition) => page.set_footnote(None),
            Event::Start(Tag::Link { dest_url, title, .. }) => {
                page.inspect(&title);
                page.open_link(&dest_url);
            }
            Event::End(TagEnd::Link) => page.close_link(),
            Event::Start(tag) => element(tag.to_end()).into_iter().for_each(|e| page.open(e)),
            Event::End(tag) => element(tag).into_iter().for_each(|e| page.close(e)),
            _ => {}
        }
    }
}

fn element(tag: TagEnd) -> Option<Element> {
    Some(match tag {
        TagEnd::Paragraph | TagEnd::HtmlBlock => Element::Paragraph,
        TagEnd::Heading(level) => Element::Heading(level as u8),
        TagEnd::Item => Element::Item,
        TagEnd::Table => Element::Table,
        TagEnd::TableHead | TagEnd::TableRow => Element::Row,
        TagEnd::TableCell => Element::Cell,
        TagEnd::CodeBlock => Element::CodeBlock,
        _ => return None,
    })
}
