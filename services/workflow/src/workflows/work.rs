//! What one unit of a run works with: its step, its inputs, its item, and the names that its expressions have.

use std::sync::Arc;

use guildhall_proto::instant;
use guildhall_store::metrics::label;
use serde_json::{Value, json};

use super::execution::{Execution, Unit};
use super::expression::{Fault, Scope};
use super::file::{FOLDER, File, INPUTS, Step, Template, file_name};
use super::own_files;
use super::records::{RUN_INPUTS, Version};
use crate::engine::{Error, Result};

#[derive(Clone, Copy)]
pub struct Work<'a> {
    pub execution: &'a Execution,
    pub version: &'a Version,
    pub unit: Unit,
}

/// The artifact that holds the list which a step's `each` gave.
pub fn items_artifact(step: &Step) -> String {
    format!("{}:items", step.artifact())
}

impl<'a> Work<'a> {
    pub fn file(&self) -> &'a File {
        self.version.file()
    }

    pub fn step(&self) -> &'a Step {
        &self.file().steps[self.unit.step]
    }

    /// The workflow's inputs, as this run has them.
    pub async fn workflow_inputs(&self) -> Result<Arc<Value>> {
        let own = self.execution.artifact_if_any(RUN_INPUTS).await?;
        Ok(own.unwrap_or_else(|| Value::from(self.file().inputs.clone()).into()))
    }

    /// The artifacts of these names.
    pub async fn named(&self, names: &'a [String]) -> Result<Vec<(&'a str, Arc<Value>)>> {
        let mut all = Vec::new();
        for name in names {
            let is_artifact = name != INPUTS || self.file().maker_of(name).is_some();
            let value = if is_artifact { self.execution.artifact(name).await? } else { self.workflow_inputs().await? };
            all.push((name.as_str(), value));
        }
        Ok(all)
    }

    pub async fn item(&self) -> Result<Option<Value>> {
        let Some(index) = self.unit.item else { return Ok(None) };
        Ok(Some(self.execution.artifact(&items_artifact(self.step())).await?[index].clone()))
    }

    /// The artifacts that the step lists, and then its item.
    pub async fn inputs(&self) -> Result<Vec<(&'a str, Arc<Value>)>> {
        let mut inputs = self.named(&self.step().inputs).await?;
        inputs.extend(self.item().await?.map(|item| ("item", item.into())));
        Ok(inputs)
    }

    /// What its expressions can name.
    pub async fn scope(&self) -> Result<Scope> {
        let (step, run, mut scope) = (self.step(), &self.execution.run, Scope::default());
        let mode = label(run.mode().as_str_name());
        let time = instant(run.due_time).to_string();
        scope.set("run", &json!({"id": run.id, "workflow": run.workflow, "mode": mode, "date": run.day, "time": time}));
        scope.set(INPUTS, &*self.workflow_inputs().await?);
        // A list of thousands is not worth converting for an expression that only looks at its items.
        let texts: Vec<&str> = step.expressions().into_iter().map(|(.., text)| text).collect();
        let has_template = step.template.is_some() || step.template_file.is_some();
        let may_be_named = |name: &&String| {
            has_template || texts.iter().any(|text| text.contains(&super::expression::identifier(name)))
        };
        for name in step.needs.iter().filter(may_be_named) {
            scope.set(name, &*self.execution.artifact(name).await?);
        }
        self.item().await?.inspect(|item| scope.set("item", item));
        Ok(scope)
    }

    /// The step's template of text, filled in. `None` if it has none.
    pub fn filled(&self, scope: &Scope) -> Result<Option<String>> {
        let zone = self.file().zone(self.execution.snapshot.config());
        let text = match (&self.step().template, &self.step().template_file) {
            (Some(Template::Text(text)), _) => scope.markdown(text, zone).map_err(self.at("template"))?,
            (None, Some(path)) => {
                let text = own_files::text(&self.version.stored.files, path).map_err(Error::invalid)?;
                scope
                    .markdown(&text, zone)
                    .map_err(|it| Error::invalid(format!("{FOLDER}/{path}:{}: {it}", it.line)))?
            }
            _ => return Ok(None),
        };
        Ok(Some(text.trim().to_owned()))
    }

    /// An error at the line of one of the step's keys.
    pub fn error_at(&self, key: &str, message: impl std::fmt::Display) -> Error {
        let (name, line) = (file_name(&self.execution.run.workflow), self.version.line_of(self.unit.step, key));
        Error::invalid(format!("{name}:{line}: {key}: {message}"))
    }

    pub fn at(&self, key: &'a str) -> impl Fn(Fault) -> Error + use<'a> {
        let work = *self;
        move |fault| work.error_at(key, fault)
    }
}
