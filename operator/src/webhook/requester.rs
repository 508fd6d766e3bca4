//! Answering an admission review, with a patch that fills in `spec.requester` where it is absent.

use actix_web::{HttpResponse, web};
use json_patch::jsonptr::PointerBuf;
use json_patch::{AddOperation, Patch, PatchOperation};
use kube::core::DynamicObject;
use kube::core::admission::{AdmissionRequest, AdmissionResponse, AdmissionReview};
use serde_json::{Value, json};
use stepshell_access::{Identity, Impersonator};

type Request = AdmissionRequest<DynamicObject>;

/// Allows every object. Refusing is the admission policy's job.
pub(super) async fn review(
    impersonator: web::Data<Impersonator>,
    web::Json(review): web::Json<AdmissionReview<DynamicObject>>,
) -> HttpResponse {
    let Ok(request): Result<Request, _> = review.try_into() else {
        return HttpResponse::BadRequest().body("the review holds no request\n");
    };
    let response = allow_with_requester(&request, &impersonator)
        .unwrap_or_else(|| AdmissionResponse::from(&request));
    HttpResponse::Ok().json(response.into_review())
}

/// The response that adds a requester, if there is one to add.
fn allow_with_requester(
    request: &Request,
    impersonator: &Impersonator,
) -> Option<AdmissionResponse> {
    let spec = &request.object.as_ref()?.data["spec"];
    let old_spec = request.old_object.as_ref().map(|old| &old.data["spec"]);
    let requester = requester_to_add(spec, old_spec, caller(request, impersonator))?;
    let patch = Patch(vec![PatchOperation::Add(AddOperation {
        path: PointerBuf::from_tokens(["spec", "requester"]),
        value: requester,
    })]);
    AdmissionResponse::from(request).with_patch(patch).ok()
}

/// Whoever made the API call, as a `spec.requester` with only the groups that we may impersonate.
fn caller(request: &Request, impersonator: &Impersonator) -> Option<Value> {
    let user = request.user_info.username.as_deref().unwrap_or_default();
    let groups = request.user_info.groups.iter().flatten();
    let identity = Identity::new(user, groups).ok()?;
    Some(json!(impersonator.narrow(&identity).to_requester()))
}

/// Chooses the requester for a spec that has none: on create the caller, and on update the old one.
///
/// One that is there is never replaced. A copy from a backup must be refused, not run as the backup
/// tool.
fn requester_to_add(
    spec: &Value,
    old_spec: Option<&Value>,
    caller: Option<Value>,
) -> Option<Value> {
    if !spec.is_object() || !spec["requester"].is_null() {
        return None;
    }
    match old_spec {
        Some(old_spec) => old_spec.get("requester").cloned(),
        None => caller,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_an_absent_requester_is_filled_and_an_update_keeps_the_old_one() {
        let to_add = |spec, old_spec| requester_to_add(spec, old_spec, Some(json!("caller")));
        let bare = json!({});
        let owned = json!({"requester": "owner"});
        assert_eq!(to_add(&bare, None), Some(json!("caller")));
        assert_eq!(to_add(&owned, None), None);
        assert_eq!(to_add(&bare, Some(&owned)), Some(json!("owner")));
        assert_eq!(to_add(&bare, Some(&bare)), None);
        assert_eq!(to_add(&Value::Null, None), None);
    }
}
