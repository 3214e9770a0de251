from services.identity.roles import scopes_from_mask, scopes_of


def test_masks_agree_for_an_owner():
    assert scopes_from_mask("owner", "fernhost") == scopes_of("owner", "fernhost")
