//! Editing where an endpoint's messages go, and how it proves who sends them.

use super::{Edit, Endpoint, EndpointUrl, OAuth2, Tls};
use crate::aws::AwsDestination;
use crate::guard::AddressGuard;
use crate::{Invalid, Time};

impl Endpoint {
    /// A `url` takes the place of a `destination`, and the other way round. Says whether it moved.
    pub(super) fn edit_place(
        &mut self,
        edit: &Edit,
        guard: &AddressGuard,
    ) -> Result<bool, Invalid> {
        let (old_url, old_aws) = (self.url.clone(), self.aws.clone());
        let chosen = edit.destination.as_ref().and_then(Option::as_ref);
        if self.mode.is_polling() && (edit.url.is_some() || chosen.is_some()) {
            let param = if edit.url.is_some() { "url" } else { "destination" };
            return Err(Invalid::new(param, "is not for a polling endpoint"));
        }
        if edit.destination.is_some() {
            let choose = |choice| AwsDestination::chosen(choice, old_aws.as_deref()).map(Box::new);
            self.aws = chosen.map(choose).transpose()?;
        }
        // A client may send back the `url` that a destination reads as.
        let is_echo = |text: &&String| {
            self.aws.is_some() && old_aws.iter().chain(&self.aws).any(|it| it.address() == **text)
        };
        match edit.url.as_ref().filter(|text| !is_echo(text)) {
            Some(_) if chosen.is_some() => {
                return Err(Invalid::new("destination", "takes the place of url: give only one"));
            }
            Some(text) => {
                self.aws = None;
                self.url = Some(match &old_url {
                    Some(old) => old.replaced(text, guard)?,
                    None => EndpointUrl::parse(text, guard)?,
                });
            }
            None if self.aws.is_some() => self.url = None,
            None if self.url.is_some() || self.mode.is_polling() => {}
            None => return Err(Invalid::new("url", "is required")),
        }
        Ok(match (old_url, old_aws) {
            (Some(old), _) => !self.url.as_ref().is_some_and(|new| new.is_same_as(&old)),
            (None, Some(old)) => old.address() != self.shown_url(),
            (None, None) => false,
        })
    }

    /// Follows the edits of its place and its headers, which these settings have to agree with.
    pub(super) fn edit_authentication(
        &mut self,
        edit: &Edit,
        guard: &AddressGuard,
        now: Time,
    ) -> Result<(), Invalid> {
        if let Some(choice) = &edit.oauth2 {
            let choose = |choice| OAuth2::chosen(choice, self.oauth2.as_deref(), guard);
            self.oauth2 = choice.as_ref().map(choose).transpose()?.map(Into::into);
        }
        if let Some(choice) = &edit.tls {
            let choice = choice.clone().unwrap_or_default();
            self.tls = Tls::chosen(&choice, self.tls.as_deref(), now)?.map(Into::into);
        }
        self.unusable_setting().map_or(Ok(()), |(param, problem)| Err(Invalid::new(param, problem)))
    }

    fn unusable_setting(&self) -> Option<(&'static str, &'static str)> {
        let mut headers = self.headers.revealed();
        let Some(url) = &self.url else {
            let settings = [
                ("oauth2", self.oauth2.is_some()),
                ("tls", self.tls.is_some()),
                ("headers", self.aws.is_some() && headers.next().is_some()),
            ];
            let (param, _) = settings.into_iter().find(|(_, is_set)| *is_set)?;
            return Some((param, "can be set only on an endpoint with a url of its own"));
        };
        let authorizes = url.basic_authorization().is_some()
            || headers.any(|(name, _)| name.eq_ignore_ascii_case("authorization"));
        if self.oauth2.is_some() && authorizes {
            let problem =
                "sets the Authorization header, which a header or a user in the url sets too";
            return Some(("oauth2", problem));
        }
        let uses_tls = url.is_https() || self.oauth2.iter().any(|it| it.token_url().is_https());
        (self.tls.is_some() && !uses_tls)
            .then_some(("tls", "needs a url that starts with https://"))
    }
}
