//! Reading an endpoint's attempt log.

use hookferry_domain::attempt::Attempt;
use hookferry_domain::{OrgRef, Span};
use hookferry_ports::Fault;
use hookferry_store::{Log, ResponseBody, lists};

use crate::{Core, Listed, PageRequest, Target};

pub struct LoggedAttempt {
    pub attempt: Attempt,
    pub response_body: Option<String>,
}

impl Core {
    /// With `succeeded`, only the successes or only the failures.
    pub async fn list_attempts(
        &self,
        target: &Target,
        succeeded: Option<bool>,
        span: Span,
        request: PageRequest,
    ) -> Result<Listed<LoggedAttempt>, Fault> {
        let log = |log| lists::attempts(&target.org, target.endpoint.id, log, span);
        let listing = match succeeded {
            Some(true) => log(Log::Successes),
            Some(false) => log(Log::Failures),
            None => log(Log::Successes).and(log(Log::Failures)),
        };
        self.page(listing, request, |attempts| self.with_bodies(&target.org, attempts)).await
    }

    /// Each attempt with its response body, or `None` if the attempt has expired.
    pub(crate) async fn with_bodies(
        &self,
        org: &OrgRef,
        attempts: Vec<Attempt>,
    ) -> Result<Vec<Option<LoggedAttempt>>, Fault> {
        let ids: Vec<_> = attempts.iter().filter(|a| a.has_body).map(|a| (a.event, a.id)).collect();
        let mut bodies = self.store.get_many::<ResponseBody>(org, &ids).await?.into_iter();
        let now = self.now();
        let with_body = |attempt: Attempt| {
            let body = if attempt.has_body { bodies.next().flatten() } else { None };
            let response_body = body.map(|body| body.value.text);
            (now < attempt.expires_at).then_some(LoggedAttempt { attempt, response_body })
        };
        Ok(attempts.into_iter().map(with_body).collect())
    }
}
