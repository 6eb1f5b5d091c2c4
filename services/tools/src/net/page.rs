//! From a response to text that a model can read.

use std::io::{Read, Write};
use std::process::Stdio;
use std::time::Duration;

use dom_smoothie::Readability;
use encoding_rs::{Encoding, UTF_8};
use guildhall_proto::tools::FetchResponse;
use htmd::HtmlToMarkdown;
use mime::Mime;
use prost::Message;
use tokio::io::AsyncWriteExt;
use tokio::sync::Semaphore;

use crate::sandbox;

const READ_TIME: Duration = Duration::from_secs(20);
static READERS: Semaphore = Semaphore::const_new(8);

fn media_type(response: &FetchResponse) -> Mime {
    response.content_type.parse().unwrap_or(mime::TEXT_PLAIN)
}

fn is_html(response: &FetchResponse) -> bool {
    matches!(media_type(response).subtype().as_str(), "html" | "xhtml")
}

/// A page's main content as Markdown; any other text as it is.
fn page_text(response: &FetchResponse) -> Result<String, String> {
    let kind = media_type(response);
    let form = kind.suffix().unwrap_or(kind.subtype());
    if kind.type_() != mime::TEXT && !matches!(form.as_str(), "json" | "xml" | "javascript" | "yaml") {
        return Err(format!("it is {}, not text", kind.essence_str()));
    }
    let charset = kind.get_param(mime::CHARSET).and_then(|label| Encoding::for_label(label.as_str().as_bytes()));
    let text = charset.unwrap_or(UTF_8).decode(&response.body).0;
    if !is_html(response) {
        return Ok(text.into_owned());
    }
    let markdown = |html: &str| {
        let converter = HtmlToMarkdown::builder().skip_tags(vec!["script", "style", "head", "svg"]).build();
        converter.convert(html).map_err(|error| error.to_string())
    };
    match Readability::new(&*text, Some(&response.url), None).and_then(|mut page| page.parse()) {
        Ok(article) if article.title.is_empty() => markdown(&article.content),
        Ok(article) => Ok(format!("# {}\n\n{}", article.title, markdown(&article.content)?)),
        Err(_) => markdown(&text),
    }
}

/// [`page_text`] in a process of its own: a page nested deep enough takes minutes, or the whole stack.
pub(crate) async fn page_text_apart(response: &FetchResponse) -> Result<String, String> {
    if !is_html(response) || !cfg!(target_os = "linux") {
        return page_text(response);
    }
    let _slot = READERS.acquire().await;
    let read = async {
        let mut reader = sandbox::helper(sandbox::PAGE);
        let mut reader =
            reader.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::null()).kill_on_drop(true).spawn()?;
        if let Some(mut input) = reader.stdin.take() {
            input.write_all(&response.encode_to_vec()).await?;
        }
        reader.wait_with_output().await
    };
    match tokio::time::timeout(READ_TIME, read).await {
        Ok(Ok(read)) if read.status.success() => Ok(String::from_utf8_lossy(&read.stdout).into_owned()),
        Ok(Err(error)) => Err(format!("the page reader can't run: {error}")),
        _ => Err("its HTML is too tangled to read".to_owned()),
    }
}

/// The other side of [`page_text_apart`].
pub(crate) fn serve_page() -> Result<(), Box<dyn std::error::Error>> {
    let mut input = Vec::new();
    std::io::stdin().read_to_end(&mut input)?;
    Ok(std::io::stdout().write_all(page_text(&FetchResponse::decode(input.as_slice())?)?.as_bytes())?)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(content_type: &str, body: &[u8]) -> Result<String, String> {
        let (url, content_type) = ("https://news.test/a/".to_owned(), content_type.to_owned());
        page_text(&FetchResponse { url, content_type, body: body.to_vec(), ..FetchResponse::default() })
    }

    #[test]
    fn a_page_is_its_article_in_markdown() {
        let prose = "The council met on Monday, and it voted to mend the bridge. ".repeat(12);
        let html = format!(
            "<title>Bridge</title><nav><a href=/>Menu</a></nav><script>track()</script>\
             <article><p>{prose}</p><p>See <a href=minutes>the <b>minutes</b></a>.</p></article>"
        );
        let page = text("text/html", html.as_bytes()).unwrap();
        assert!(page.starts_with("# Bridge\n\nThe council"), "{page}");
        assert!(page.ends_with("See [the **minutes**](https://news.test/a/minutes)."), "{page}");
    }

    #[test]
    fn text_is_read_in_its_declared_charset_and_the_rest_is_named() {
        assert_eq!(text("text/plain; charset=EUC-KR", b"\xc7\xd1\xb1\xdb").unwrap(), "한글");
        assert_eq!(text("application/ld+json", "\u{feff}{}".as_bytes()).unwrap(), "{}");
        assert_eq!(text("application/pdf", b"%PDF"), Err("it is application/pdf, not text".to_owned()));
    }
}
