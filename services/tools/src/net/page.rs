//! From a response to text that a model can read.

use encoding_rs::{Encoding, UTF_8};
use guildhall_bounds::html::{self, Page};
use guildhall_proto::tools::FetchResponse;
use mime::Mime;

fn media_type(response: &FetchResponse) -> Mime {
    response.content_type.parse().unwrap_or(mime::TEXT_PLAIN)
}

fn is_html(response: &FetchResponse) -> bool {
    matches!(media_type(response).subtype().as_str(), "html" | "xhtml")
}

fn decoded(response: &FetchResponse) -> Result<String, String> {
    let kind = media_type(response);
    let form = kind.suffix().unwrap_or(kind.subtype());
    if kind.type_() != mime::TEXT && !matches!(form.as_str(), "json" | "xml" | "javascript" | "yaml") {
        return Err(format!("it is {}, not text", kind.essence_str()));
    }
    let charset = kind.get_param(mime::CHARSET).and_then(|label| Encoding::for_label(label.as_str().as_bytes()));
    Ok(charset.unwrap_or(UTF_8).decode(&response.body).0.into_owned())
}

/// A page's main content as Markdown, read in a process of its own; any other text as it is.
pub(crate) async fn page_text_apart(response: &FetchResponse) -> Result<String, String> {
    let text = decoded(response)?;
    if !is_html(response) {
        return Ok(text);
    }
    html::text(&Page { url: response.url.clone(), html: text }).await.map_err(|error| error.to_string())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn text(content_type: &str, body: &[u8]) -> Result<String, String> {
        decoded(&FetchResponse {
            content_type: content_type.to_owned(),
            body: body.to_vec(),
            ..FetchResponse::default()
        })
    }

    #[test]
    fn text_is_read_in_its_declared_charset_and_the_rest_is_named() {
        assert_eq!(text("text/plain; charset=EUC-KR", b"\xc7\xd1\xb1\xdb").unwrap(), "한글");
        assert_eq!(text("application/ld+json", "\u{feff}{}".as_bytes()).unwrap(), "{}");
        assert_eq!(text("application/pdf", b"%PDF"), Err("it is application/pdf, not text".to_owned()));
    }
}
