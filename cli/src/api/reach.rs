//! The choice between one organization's route and the operator's for all of them.

#[derive(Clone, Copy, clap::Args)]
pub struct Reach {
    /// For every organization; needs the operator key
    #[arg(long)]
    all_organizations: bool,
}

impl Reach {
    pub fn path(self, path: &str) -> String {
        if self.all_organizations { format!("operator/{path}") } else { path.to_owned() }
    }

    /// For the end of a command that is printed to be pasted.
    pub fn as_flag(self) -> &'static str {
        if self.all_organizations { " --all-organizations" } else { "" }
    }
}
