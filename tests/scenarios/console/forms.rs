//! Filling in a form as a person does: from what its page shows, and through its review.

use std::collections::BTreeMap;

use reqwest::Response;

use super::Visitor;

type Fields = BTreeMap<String, String>;

fn unescaped(text: &str) -> String {
    let entities = [("&#34;", "\""), ("&#39;", "'"), ("&#60;", "<"), ("&#62;", ">"), ("&#38;", "&")];
    entities.iter().fold(text.to_owned(), |text, (entity, letter)| text.replace(entity, letter))
}

/// What a browser would send from the first form that goes to `action`, if nobody touched it.
pub fn untouched(page: &str, action: &str) -> Fields {
    let form = page.split_once(&format!("action=\"{action}\"")).unwrap_or_else(|| panic!("no {action} in {page}")).1;
    let form = form.split_once("</form>").unwrap().0;
    let mut fields = Fields::new();
    for (at, start) in form.match_indices(" name=\"") {
        let tag = form[..at].rsplit('<').next().unwrap();
        let (name, rest) = form[at + start.len()..].split_once('"').unwrap();
        let (attributes, inner) = rest.split_once('>').unwrap();
        let value_in = |text: &str| text.split_once("value=\"").unwrap().1.split('"').next().unwrap().to_owned();
        let value = match tag {
            _ if tag.starts_with("button") => continue,
            "input type=\"checkbox\"" if !attributes.contains("checked") => continue,
            "input type=\"checkbox\"" => "on".to_owned(),
            "textarea" => inner.split_once("</textarea>").unwrap().0[1..].replace('\n', "\r\n"),
            "select" => {
                let options: Vec<_> = inner.split_once("</select>").unwrap().0.split("<option").skip(1).collect();
                value_in(options.iter().find(|option| option.contains(" selected>")).unwrap_or(&options[0]))
            }
            _ => value_in(attributes),
        };
        fields.insert(name.to_owned(), unescaped(&value));
    }
    fields
}

impl Visitor {
    /// Sends a form of this page with some of its fields changed.
    pub async fn send(&self, page: &str, action: &str, changes: &[(&str, &str)]) -> Response {
        let mut fields = untouched(page, action);
        fields.extend(changes.iter().map(|(name, value)| ((*name).to_owned(), (*value).to_owned())));
        self.post(action, &fields.iter().map(|(name, value)| (name.as_str(), value.as_str())).collect::<Vec<_>>()).await
    }

    /// Opens a page, sends the form that goes to its own path, and returns the review.
    pub async fn review(&self, address: &str, changes: &[(&str, &str)]) -> String {
        let response = self.send(&self.page(address).await, address.split('?').next().unwrap(), changes).await;
        let (status, review) = (response.status(), response.text().await.unwrap());
        assert_eq!(status, 200, "{address}: {review}");
        review
    }

    /// Presses a review's button, and returns the page that follows.
    pub async fn accept(&self, review: &str, action: &str, choice: &str) -> String {
        let response = self.send(review, action, &[("choice", choice)]).await;
        assert_eq!(response.status(), 303, "{}", response.text().await.unwrap());
        self.page(response.headers()["location"].to_str().unwrap()).await
    }

    /// Changes settings on a page, and applies them. Returns the review.
    pub async fn configure(&self, address: &str, changes: &[(&str, &str)]) -> String {
        let review = self.review(address, changes).await;
        assert!(self.accept(&review, "/settings/apply", "").await.contains("Saved."));
        review
    }
}
