//! What a browser would be handed of a text as it stands, and might run.

use guildhall_bounds::markdown::check;
use pulldown_cmark::{Event, Parser, Tag};

use super::prose::{OPTIONS, body};

/// The elements whose content is code, even where Markdown takes it for words.
const CODE_ELEMENTS: [&str; 2] = ["script", "style"];
const PLAIN_SCHEMES: [&str; 3] = ["http", "https", "mailto"];

/// Its HTML, its scripts and styles, and its addresses of unusual schemes. Nothing, if it is too tangled to parse.
pub fn of(markdown: &str) -> Option<Vec<String>> {
    let markdown = markdown.replace('\r', "\n");
    let (mut found, body) = (Vec::new(), body(&markdown));
    // Apart, because a fence that opens in the frontmatter hides nothing of the body from a site.
    for part in [&markdown[..markdown.len() - body.len()], body] {
        check(part).ok()?;
        read(part, &mut found);
    }
    Some(found)
}

fn read(text: &str, found: &mut Vec<String>) {
    let mut starts = [None; CODE_ELEMENTS.len()];
    for (event, range) in Parser::new_ext(text, OPTIONS).into_offset_iter() {
        match event {
            Event::Html(html) | Event::InlineHtml(html) => {
                let lowered = html.to_ascii_lowercase();
                for (name, start) in CODE_ELEMENTS.iter().zip(&mut starts) {
                    let (opening, closing) = (lowered.rfind(&format!("<{name}")), lowered.rfind(&format!("</{name}>")));
                    if opening > closing {
                        start.get_or_insert(range.start);
                    } else if closing.is_some() {
                        found.extend(start.take().and_then(|start| text.get(start..range.end)).map(str::to_owned));
                    }
                }
                found.push(html.into_string());
            }
            Event::Start(Tag::Link { dest_url, .. } | Tag::Image { dest_url, .. }) if is_unusual(&dest_url) => {
                found.push(dest_url.into_string())
            }
            _ => {}
        }
    }
    found.extend(starts.into_iter().flatten().map(|start| text[start..].to_owned()));
}

fn is_unusual(address: &str) -> bool {
    address.split_once(':').is_some_and(|(scheme, _)| {
        !scheme.contains(['/', '#', '?']) && !PLAIN_SCHEMES.iter().any(|plain| scheme.eq_ignore_ascii_case(plain))
    })
}
