//! How a skill is printed.

use guildhall_proto::memory::Skill;
use serde_json::{Value, json};

use crate::json::{merge, shapes};

shapes! {
    fn fields_json(memory::Skill) { name, description, path, version, state, problem or null, triggers, trusted }
}

pub fn skill_json(agent: &str, skill: &Skill) -> Value {
    merge([json!({ "agent": agent }), fields_json(skill)])
}

pub fn short_version(skill: &Skill) -> String {
    format!("{:.12}", skill.version)
}
