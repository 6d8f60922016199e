"""CRFVoter: several taggers, and a second-stage CRF over what they say."""
