//! Work that outlives a turn.

use std::fmt;

use crate::{RunId, TaskId};

/// A task or a run. It is written `task:<id>` or `run:<id>`.
#[derive(Debug, Clone, PartialEq, Eq, Hash)]
pub enum JobId {
    Task(TaskId),
    Run(RunId),
}

impl JobId {
    pub fn parse(text: &str) -> Option<Self> {
        match text.split_once(':')? {
            ("task", id) => Some(Self::Task(id.into())),
            ("run", id) => Some(Self::Run(id.into())),
            _ => None,
        }
    }
}

impl fmt::Display for JobId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Task(id) => write!(f, "task:{id}"),
            Self::Run(id) => write!(f, "run:{id}"),
        }
    }
}
