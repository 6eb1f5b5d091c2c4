//! From a page to text that a model can read.

use std::cell::{Cell, RefCell};

use dom_smoothie::Readability;
use htmd::HtmlToMarkdown;
use html5ever::tokenizer::states::RawKind;
use html5ever::tokenizer::{BufferQueue, TagKind, Token, TokenSink, TokenSinkResult, Tokenizer, TokenizerOpts};

use crate::apart::{ReadError, Reader};

pub static ARTICLE: Reader<Page, String> = Reader::new("article", article);
pub static WORDS: Reader<Page, String> = Reader::new("words", |page| Ok(words(&page.html)));

const ONLY_WORDS: &str = "[The markup of this page is too complex to convert, so these are only its words.]";
const LINE_ENDS: [&str; 14] = ["p", "div", "br", "li", "tr", "td", "th", "title", "h1", "h2", "h3", "h4", "h5", "h6"];

#[derive(prost::Message)]
pub struct Page {
    /// Links are resolved against it.
    #[prost(string, tag = 1)]
    pub url: String,
    #[prost(string, tag = 2)]
    pub html: String,
}

/// A page's main content as Markdown.
///
/// HTML's own rules reopen each unclosed `<b>` or `<font>` in every later paragraph, so a small page can make a tree
/// of gigabytes. Old pages do that by accident, and are still read, without a tree.
pub async fn text(page: &Page) -> Result<String, ReadError> {
    match ARTICLE.read(page).await {
        Err(ReadError::TooCostly(_)) => Ok(format!("{ONLY_WORDS}\n\n{}", WORDS.read(page).await?)),
        read => read,
    }
}

fn article(Page { url, html }: Page) -> Result<String, String> {
    let markdown = |html: &str| {
        let converter = HtmlToMarkdown::builder().skip_tags(vec!["script", "style", "head", "svg"]).build();
        converter.convert(html).map_err(|error| error.to_string())
    };
    match Readability::new(html.as_str(), Some(&url), None).and_then(|mut page| page.parse()) {
        Ok(article) if article.title.is_empty() => markdown(&article.content),
        Ok(article) => Ok(format!("# {}\n\n{}", article.title, markdown(&article.content)?)),
        Err(_) => markdown(&html),
    }
}

fn words(html: &str) -> String {
    let (input, tokenizer) = (BufferQueue::default(), Tokenizer::new(Words::default(), TokenizerOpts::default()));
    input.push_back(html.into());
    // It pauses only where a sink asks it to, which this one never does.
    let _ = tokenizer.feed(&input);
    tokenizer.end();
    let text = tokenizer.sink.text.take();
    let lines = text.lines().map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "));
    lines.filter(|line| !line.is_empty()).collect::<Vec<_>>().join("\n")
}

#[derive(Default)]
struct Words {
    text: RefCell<String>,
    in_code: Cell<bool>,
}

impl TokenSink for Words {
    type Handle = ();

    fn process_token(&self, token: Token, _line: u64) -> TokenSinkResult<()> {
        match token {
            Token::CharacterTokens(text) if !self.in_code.get() => self.text.borrow_mut().push_str(&text),
            Token::TagToken(tag) => {
                self.in_code.set(tag.kind == TagKind::StartTag && matches!(&*tag.name, "script" | "style"));
                if self.in_code.get() {
                    return TokenSinkResult::RawData(RawKind::Rawtext);
                }
                if LINE_ENDS.contains(&&*tag.name) {
                    self.text.borrow_mut().push('\n');
                }
            }
            _ => {}
        }
        TokenSinkResult::Continue
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_page_is_its_article_in_markdown() {
        let prose = "The council met on Monday, and it voted to mend the bridge. ".repeat(12);
        let html = format!(
            "<title>Bridge</title><nav><a href=/>Menu</a></nav><script>track()</script>\
             <article><p>{prose}</p><p>See <a href=minutes>the <b>minutes</b></a>.</p></article>"
        );
        let page = article(Page { url: "https://news.test/a/".to_owned(), html }).unwrap();
        assert!(page.starts_with("# Bridge\n\nThe council"), "{page}");
        assert!(page.ends_with("See [the **minutes**](https://news.test/a/minutes)."), "{page}");
    }

    #[test]
    fn a_pages_words_are_read_without_its_scripts() {
        let html = "<title>소식</title><script>if (a <b) x('<p>no')</script><p>다리<b>를</b>  고친다<p>A &amp; B";
        assert_eq!(words(html), "소식\n다리를 고친다\nA & B");
    }
}
