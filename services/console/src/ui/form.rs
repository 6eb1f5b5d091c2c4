//! Forms.

use askama::Template;

use super::Html;
use crate::reader::t;

#[derive(Default)]
struct Field {
    /// An input's type, or `textarea` or `select`.
    kind: &'static str,
    name: &'static str,
    label: String,
    value: String,
    /// Each with its value, its text, and whether it is chosen.
    options: Vec<(String, String, bool)>,
}

struct Button {
    label: String,
    choice: &'static str,
    class: &'static str,
}

#[derive(Template)]
#[template(path = "form.html")]
pub struct FormView {
    method: &'static str,
    action: &'static str,
    fields: Vec<Field>,
    buttons: Vec<Button>,
}

/// A form that changes something.
pub fn form(action: &'static str) -> FormView {
    FormView { method: "post", action, fields: Vec::new(), buttons: Vec::new() }
}

/// A form that changes nothing, such as a filter.
pub fn search(action: &'static str) -> FormView {
    FormView { method: "get", ..form(action) }
}

impl FormView {
    fn field(mut self, kind: &'static str, name: &'static str, label: String, value: &str) -> Self {
        self.fields.push(Field { kind, name, label, value: value.to_owned(), options: Vec::new() });
        self
    }

    pub fn hidden(self, name: &'static str, value: &str) -> Self {
        self.field("hidden", name, String::new(), value)
    }

    pub fn text(self, name: &'static str, label: String, value: &str) -> Self {
        self.field("text", name, label, value)
    }

    pub fn secret(self, name: &'static str, label: String) -> Self {
        self.field("password", name, label, "")
    }

    pub fn area(self, name: &'static str, label: String, value: &str) -> Self {
        self.field("textarea", name, label, value)
    }

    pub fn check(self, name: &'static str, label: String, checked: bool) -> Self {
        self.field("checkbox", name, label, if checked { "on" } else { "" })
    }

    /// Each option is its value and its text.
    pub fn select(mut self, name: &'static str, label: String, options: Vec<(&str, String)>, chosen: &str) -> Self {
        let options = options.into_iter().map(|(value, text)| (value.to_owned(), text, value == chosen));
        self.fields.push(Field { kind: "select", name, label, options: options.collect(), ..Field::default() });
        self
    }

    /// A choice of one name, or of any.
    pub fn filter(self, name: &'static str, label: String, names: &[&str], chosen: &str) -> Self {
        let options: Vec<_> =
            [("", t!("any"))].into_iter().chain(names.iter().map(|&name| (name, name.to_owned()))).collect();
        self.select(name, label, options, chosen)
    }

    pub fn submit(self, label: String) -> Html {
        self.buttons([(label, "", "primary")])
    }

    /// Each button is its label, what it sends as `choice`, and its class.
    pub fn buttons<const N: usize>(mut self, buttons: [(String, &'static str, &'static str); N]) -> Html {
        self.buttons = buttons.map(|(label, choice, class)| Button { label, choice, class }).into();
        Html::of(&self)
    }
}
