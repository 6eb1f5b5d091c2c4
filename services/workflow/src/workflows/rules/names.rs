//! The names in expressions and templates, as far as the file says what exists. The rest is found when a step runs.

use serde_json::{Map, Value, json};

use super::Rules;
use crate::workflows::expression::{self, Form, identifier};
use crate::workflows::file::{Code, FOLDER, INPUTS, Rows, Step, Template};
use crate::workflows::own_files;
use crate::workflows::steps::placeholders;

const RUN_FIELDS: [&str; 5] = ["id", "workflow", "mode", "date", "time"];

/// A schema of an object that has these fields.
fn with_fields(fields: impl IntoIterator<Item = (String, Value)>) -> Value {
    json!({"properties": fields.into_iter().collect::<Map<_, _>>()})
}

impl Rules<'_> {
    pub(super) fn expressions(&mut self, index: usize, step: &Step) {
        let (file, path) = (self.file, format!("steps[{index}]"));
        let earlier = &file.steps[..index];
        for (key, form, text) in step.expressions() {
            let has_item = matches!(key, "keep" | "sortBy") || step.each.is_some() && !matches!(key, "when" | "each");
            self.names_in(&format!("{path}.{key}"), form, text, &self.names(earlier.iter(), has_item), "");
        }
        let listed = earlier.iter().filter(|it| step.inputs.iter().any(|input| input == it.artifact()));
        let mut names = self.names(listed, step.each.is_some());
        if step.code == Some(Code::Render) {
            match file.output["properties"].as_object() {
                Some(fields) => {
                    fields.iter().for_each(|(name, schema)| names["properties"][identifier(name)] = schema.clone())
                }
                // Any name may be one of its fields.
                None if file.output["type"] != "array" => names = json!({}),
                None => {}
            }
            if let Some(known) = names.get_mut("properties") {
                known["output"] = file.output.clone();
            }
        }
        match (&step.template, &step.template_file) {
            (Some(Template::Rows(rows)), _) => self.rows(&format!("{path}.template"), rows),
            (Some(Template::Text(text)), _) => {
                self.names_in(&format!("{path}.template"), Form::Template, text, &names, "")
            }
            (None, Some(name)) => match own_files::text(self.own_files, name) {
                Ok(text) => self.names_in(&format!("{path}.templateFile"), Form::Template, &text, &names, name),
                Err(why) => self.refuse(&format!("{path}.templateFile"), why, "correct that"),
            },
            (None, None) => {}
        }
    }

    /// What can be named, as a schema.
    fn names<'s>(&self, steps: impl Iterator<Item = &'s Step>, has_item: bool) -> Value {
        let (file, any) = (self.file, |name: &str| (name.to_owned(), Value::Null));
        let declared = file.input_schema.iter().filter_map(|schema| schema["properties"].as_object()).flatten();
        let inputs =
            file.inputs.keys().map(|name| any(name)).chain(declared.map(|(name, it)| (name.clone(), it.clone())));
        let own = [(INPUTS.to_owned(), with_fields(inputs)), ("run".to_owned(), with_fields(RUN_FIELDS.map(any)))];
        let artifacts = steps.map(|step| {
            let schema = match step.code {
                _ if step.each.is_some() => Value::Null,
                Some(Code::Validate) => file.output.clone(),
                Some(Code::Approval) => with_fields(["approved", "by", "comment"].map(any)),
                // A schema of outside data seldom lists all that the data has.
                Some(Code::Fetch) => Value::Null,
                _ => step.schema.clone().unwrap_or_default(),
            };
            (identifier(step.artifact()), schema)
        });
        with_fields(own.into_iter().chain(artifacts).chain(has_item.then(|| any("item"))))
    }

    /// `own_file` is the file that holds the text, if the workflow's own does not.
    fn names_in(&mut self, path: &str, form: Form, text: &str, names: &Value, own_file: &str) {
        let place = |rules: &mut Self, from: usize, line: usize| {
            for fault in rules.faults[from..].iter_mut().filter(|_| !own_file.is_empty()) {
                fault.message = format!("{FOLDER}/{own_file}:{line}: {}", fault.message);
            }
        };
        let from = self.faults.len();
        match expression::paths(form, text) {
            Err(fault) => {
                self.refuse(path, &fault.message, "correct it; the syntax is Jinja's");
                place(self, from, fault.line as usize);
            }
            Ok(used) => {
                for name in used {
                    let from = self.faults.len();
                    self.field(path, "name", names, &name);
                    place(
                        self,
                        from,
                        1 + text.lines().position(|line| line.contains('{') && line.contains(&name)).unwrap_or(0),
                    );
                }
            }
        }
    }

    fn rows(&mut self, path: &str, rows: &Rows) {
        if rows.heading.is_empty() && rows.row.is_empty() {
            self.refuse(path, "the template is empty", "give it a heading or a row");
        }
        for field in placeholders(&rows.heading).filter(|field| *field != "date") {
            self.field(&format!("{path}.heading"), "output field", &self.file.output, field);
        }
        for field in placeholders(&rows.row) {
            self.row_field(&format!("{path}.row"), &rows.each, field);
        }
    }

    /// Where a schema lists its properties, each part of a dotted path must be one of them.
    fn field(&mut self, path: &str, what: &str, schema: &Value, field: &str) {
        let Some(properties) = schema["properties"].as_object().filter(|it| !it.contains_key(field)) else { return };
        let (first, rest) = field.split_once('.').unwrap_or((field, ""));
        match properties.get(first) {
            Some(inner) => self.field(path, &format!("field of {first} named"), inner, rest),
            None => self.known(path, what, first, properties.keys().map(String::as_str)),
        }
    }

    pub(super) fn row_field(&mut self, path: &str, each: &str, field: &str) {
        let file = self.file;
        if each.is_empty() && file.output["type"] == "object" {
            return self.refuse(path, "the output is an object, so it has no rows", "name its list with `each`");
        }
        if !each.is_empty() {
            self.field(path, "output field", &file.output, each);
        }
        self.field(path, "output field", file.row_schema(each), field);
    }
}
