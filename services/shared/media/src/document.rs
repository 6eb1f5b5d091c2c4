//! The text of PDF, Word, Excel, PowerPoint and Hangul files.

use guildhall_bounds::apart::{Limits, Reader};
use pdf_oxide::PdfDocument;

use crate::unless_it_panics;

pub static READER: Reader<Vec<u8>, Document> =
    Reader::within("document", Limits { memory_mib: 1024, seconds: 30, at_once: 2 }, |bytes| {
        unless_it_panics(|| parse(&bytes))
    });

const PDF: &[u8] = b"%PDF-";
/// The containers of today's office files, and of the older ones.
const CONTAINERS: [&[u8]; 2] = [b"PK\x03\x04", b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"];

#[derive(prost::Message)]
pub struct Document {
    /// A document that has no fixed pages is one text, in Markdown.
    #[prost(string, repeated, tag = 1)]
    pub pages: Vec<String>,
    #[prost(bool, tag = 2)]
    pub has_pages: bool,
}

/// Whether a file begins as a document does. Its name is no guide, since platforms and servers change names.
pub fn is_document(bytes: &[u8]) -> bool {
    bytes.starts_with(PDF) || CONTAINERS.iter().any(|start| bytes.starts_with(start))
}

fn parse(bytes: &[u8]) -> Result<Document, String> {
    let unreadable =
        |error: &dyn std::fmt::Display| format!("it is damaged or has a password ({error}); ask for another copy");
    if bytes.starts_with(PDF) {
        let read = |pdf: PdfDocument| (0..pdf.page_count()?).map(|page| pdf.extract_text(page)).collect();
        let pages = PdfDocument::from_bytes(bytes.to_vec()).and_then(read).map_err(|error| unreadable(&error))?;
        return Ok(Document { pages, has_pages: true });
    }
    let text = if undoc::detect_format_from_bytes(bytes).is_ok() {
        let markdown = |document| undoc::render::to_markdown(&document, &Default::default());
        undoc::parse_bytes(bytes).and_then(markdown).map_err(|error| unreadable(&error))?
    } else {
        let markdown = |document| unhwp::render::render_markdown(&document, &Default::default());
        unhwp::parse_bytes(bytes).and_then(markdown).map_err(|error| {
            format!("it is an archive, has a password, or is no Word, Excel, PowerPoint or Hangul file ({error})")
        })?
    };
    Ok(Document { pages: vec![text], has_pages: false })
}

impl Document {
    /// All of it, with a line before each page. A page with no text is named as a scan, so that nobody takes it for
    /// an empty one.
    pub fn text(&self) -> String {
        let count = self.pages.len();
        match self.pages.iter().all(|page| page.trim().is_empty()) {
            true if self.has_pages => {
                return format!(
                    "[This PDF is a scan: its {count} page(s) are pictures and hold no text. Ask for photos of the pages that matter.]"
                );
            }
            true => return "[This document holds no text. It may hold only pictures.]".to_owned(),
            false if !self.has_pages => return self.pages.concat(),
            false => {}
        }
        let page = |(text, number): (&String, usize)| match text.trim() {
            "" => format!(
                "{}\n[This page holds no text: it is a scan, a picture or blank.]\n",
                page_heading(number, count)
            ),
            text => format!("{}\n{text}\n", page_heading(number, count)),
        };
        self.pages.iter().zip(1..).map(page).collect()
    }
}

/// The line that [`Document::text`] puts before a page.
pub fn page_heading(number: usize, count: usize) -> String {
    format!("[page {number} of {count}]")
}
