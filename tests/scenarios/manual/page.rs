//! A page of the manual, as its code blocks, links and anchors.

use std::collections::HashMap;
use std::fs;

use guildhall_tests::project;
use pulldown_cmark::{CodeBlockKind, Event, Options, Parser, Tag, TagEnd};

#[derive(Debug, Clone, PartialEq)]
pub struct Block {
    /// The number of the heading above it, as in `## 3. Add a room`. It is 0 before the first such heading.
    pub step: usize,
    /// The first word after the fence.
    pub kind: String,
    /// The other words there: a conversation's place, or the file of a diff.
    pub subject: String,
    pub text: String,
}

#[derive(Default)]
pub struct Page {
    pub blocks: Vec<Block>,
    pub links: Vec<String>,
    pub anchors: Vec<String>,
}

impl Page {
    /// `path` is from the project's root.
    pub fn open(path: &str) -> Self {
        let source = fs::read_to_string(project(path)).unwrap_or_else(|error| panic!("can't read {path}: {error}"));
        let (mut page, mut step, mut text, mut info) = (Self::default(), 0, String::new(), String::new());
        let mut repeats = HashMap::<String, usize>::new();
        for event in Parser::new_ext(&source, Options::ENABLE_TABLES) {
            match event {
                Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) => {
                    page.links.push(dest_url.to_string());
                }
                Event::Start(Tag::Heading { .. }) => text.clear(),
                Event::Start(Tag::CodeBlock(kind)) => {
                    text.clear();
                    info = if let CodeBlockKind::Fenced(info) = kind { info.to_string() } else { String::new() };
                }
                Event::Text(more) | Event::Code(more) => text.push_str(&more),
                Event::End(TagEnd::Heading(_)) => {
                    step = text.split_once(". ").and_then(|(number, _)| number.parse().ok()).unwrap_or(step);
                    let anchor = anchor(&text);
                    let earlier = repeats.entry(anchor.clone()).or_default();
                    page.anchors.push(if *earlier == 0 { anchor } else { format!("{anchor}-{earlier}") });
                    *earlier += 1;
                }
                Event::End(TagEnd::CodeBlock) => {
                    let (kind, subject) = info.split_once(' ').unwrap_or((info.as_str(), ""));
                    page.blocks.push(Block { step, kind: kind.into(), subject: subject.into(), text: text.clone() });
                }
                _ => {}
            }
        }
        page
    }
}

/// A heading's anchor, as GitHub makes it.
fn anchor(heading: &str) -> String {
    let kept = heading.chars().filter(|letter| letter.is_alphanumeric() || " -_".contains(*letter));
    kept.collect::<String>().to_lowercase().replace(' ', "-")
}
