//! What each kind of validator must have, and may not.

use serde_json::Value;

use super::Rules;
use crate::workflows::file::{Code, INPUTS, Rule, Step, Validator};

impl Rules<'_> {
    pub(super) fn validators(&mut self) {
        for (index, validator) in self.file.validators.iter().enumerate() {
            self.validator(&format!("validators[{index}]"), validator);
        }
    }

    fn validator(&mut self, path: &str, it: &Validator) {
        let (file, rule) = (self.file, it.rule);
        let (is_evidence, is_script) = (rule == Rule::Evidence, rule == Rule::Script);
        // Each key, whether it is set, whether it may be, and whether it must be.
        let keys = [
            ("field", !it.field.is_empty(), !is_script, !is_script),
            ("each", !it.each.is_empty(), !is_script, false),
            ("artifact", it.artifact.is_some(), is_evidence, is_evidence),
            ("timeField", it.time_field.is_some(), is_evidence, false),
            ("claims", it.claims.is_some(), is_evidence, false),
            ("names", it.names.is_some(), is_evidence, false),
            ("quote", it.quote.is_some(), is_evidence, false),
            ("aliases", it.aliases.is_some(), is_evidence, false),
            ("input", it.input.is_some(), rule == Rule::OneOf, rule == Rule::OneOf),
            ("command", it.command.is_some(), is_script, is_script),
            ("inputs", !it.inputs.is_empty(), is_script, false),
        ];
        for (key, is_set, may_be, must_be) in keys {
            match (is_set, may_be, must_be) {
                (true, false, _) => {
                    self.refuse(&format!("{path}.{key}"), format!("`{key}` does nothing in this rule"), "remove it")
                }
                (false, _, true) => self.refuse(path, format!("this rule needs `{key}`"), "add that"),
                _ => {}
            }
        }
        let listed = it.claims.iter().chain(&it.names).flatten();
        for field in
            [&it.field].into_iter().chain(&it.time_field).chain(&it.quote).chain(listed).filter(|it| !it.is_empty())
        {
            self.row_field(&format!("{path}.field"), &it.each, field);
        }
        let before_validate = file.steps.iter().take_while(|step| step.code != Some(Code::Validate));
        let collected = before_validate.filter(|step| !file.is_validated(step)).map(Step::artifact);
        if let Some(artifact) = &it.artifact {
            self.known(&format!("{path}.artifact"), "collected artifact", artifact, collected.clone());
        }
        for input in &it.inputs {
            self.known(&format!("{path}.inputs"), "collected artifact", input, collected.clone().chain([INPUTS]));
        }
        let inputs = |is_wanted: fn(&Value) -> bool| {
            file.inputs.iter().filter(move |(_, value)| is_wanted(value)).map(|(name, _)| name.as_str())
        };
        if let Some(input) = &it.input {
            self.known(&format!("{path}.input"), "list in `inputs` named", input, inputs(Value::is_array));
        }
        if let Some(aliases) = &it.aliases {
            self.known(&format!("{path}.aliases"), "object in `inputs` named", aliases, inputs(Value::is_object));
        }
    }
}
