//! What an article says about itself, for those who go on to review, check or publish it.

use std::collections::{BTreeMap, HashSet};

use guildhall_text::Language;
use sha2::{Digest, Sha256};

use super::article::Article;
use super::notice::NoticeKind;
use super::page::{Kind, Page, Target};
use super::scoring::{Unscorable, admit};
use super::text::{excerpt, fingerprint};

const MAX_HEADINGS: usize = 20;
const MAX_IMAGES: usize = 100;

#[derive(Debug)]
pub struct Outline {
    pub language: Language,
    /// The frontmatter's values by key in lower case, with readable dates as YYYY-MM-DD.
    pub fields: BTreeMap<String, String>,
    pub tags: Vec<String>,
    pub title: String,
    pub headings: Vec<String>,
    pub images: Vec<String>,
    /// Each web address once, where it first appears.
    pub links: Vec<CitedLink>,
    /// The same for a copy with other frontmatter, layout, punctuation or hidden text.
    pub fingerprint: String,
    pub has_instruction: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct CitedLink {
    pub address: String,
    pub line: usize,
    /// The sentence that it stands in, or else its block.
    pub claim: String,
}

pub fn outline(text: &str) -> Result<Outline, Unscorable> {
    admit(text)?;
    let Article { frontmatter, page, language, .. } = Article::read(text);
    let frontmatter = frontmatter.unwrap_or_default();
    let mut fields = frontmatter.values;
    for (key, field) in [("date", frontmatter.date), ("updated", frontmatter.updated)] {
        fields.extend(field.and_then(|field| field.day.ok()).map(|day| (key.to_owned(), day.to_string())));
    }
    let headings = |level| {
        let blocks = page.blocks.iter().filter(move |block| block.kind == Kind::Heading(level));
        blocks.map(|block| excerpt(page.text(block), 200))
    };
    let title = fields.get("title").map(|title| excerpt(title, 200)).or_else(|| headings(1).next());
    let mut seen = HashSet::new();
    Ok(Outline {
        language,
        fields,
        tags: frontmatter.tags,
        title: title.unwrap_or_default(),
        headings: headings(2).take(MAX_HEADINGS).collect(),
        images: page
            .images
            .iter()
            .filter(|image| seen.insert(*image))
            .take(MAX_IMAGES)
            .map(|image| excerpt(image, 300))
            .collect(),
        links: links(&page),
        fingerprint: hex::encode(Sha256::digest(fingerprint(&page.shown))),
        has_instruction: page.notices.iter().any(|notice| notice.kind == NoticeKind::Instruction),
    })
}

fn links(page: &Page) -> Vec<CitedLink> {
    let mut seen = HashSet::new();
    let mut links = Vec::new();
    for block in &page.blocks {
        for link in page.links_in(&block.range) {
            let Target::Address(written) = &link.target else { continue };
            let address = if written.starts_with("www.") { format!("https://{written}") } else { written.clone() };
            let is_web = url::Url::parse(&address).is_ok_and(|url| matches!(url.scheme(), "http" | "https"));
            if !is_web || !seen.insert(address.clone()) {
                continue;
            }
            let at = link.range.start;
            let sentence = page.sentences.get(page.sentences.partition_point(|sentence| sentence.end <= at));
            let around = sentence.filter(|sentence| sentence.contains(&at)).unwrap_or(&block.range);
            links.push(CitedLink { address, line: page.line_at(at), claim: excerpt(&page.shown[around.clone()], 300) });
        }
    }
    links
}
