"""Synthetic SAML metadata. The certificate's private key was never saved, so nobody can sign with it."""

ENTITY = "https://selftest.invalid"
METADATA = f"""<EntityDescriptor xmlns="urn:oasis:names:tc:SAML:2.0:metadata" entityID="{ENTITY}">
<IDPSSODescriptor protocolSupportEnumeration="urn:oasis:names:tc:SAML:2.0:protocol">
<KeyDescriptor use="signing"><KeyInfo xmlns="http://www.w3.org/2000/09/xmldsig#"><X509Data><X509Certificate>
MIICrzCCAZegAwIBAgIBATANBgkqhkiG9w0BAQsFADAbMRkwFwYDVQQDDBBzZWxmdGVzdC5pbnZhbGlkMB4XDTI2MDEwMTAwMDAw
MFoXDTQ2MDEwMTAwMDAwMFowGzEZMBcGA1UEAwwQc2VsZnRlc3QuaW52YWxpZDCCASIwDQYJKoZIhvcNAQEBBQADggEPADCCAQoC
ggEBANEzeBe5I7G8bip9sUecSD2Vqb869lyyd+ifyoZ0uKW5InF+z6rwVpMFGiwMfcPYHPKQaJKTWh6r5u/G2MJz8INfBjDHgyzD
23n/KjKx5Yovz8TzHJiPFpM0D/BCfvkFO+QmTj+GIbhMRGJ+oziz2kVJnLR8bBcM4KYwdtA30WwzH2keuAgx0t19sEsHCvvzlLmy
IJ51ifsXEadVsmrxZSCob56zINvDEmsgudaxIdU6NQFYRRUy6IvqojDruhXI9sy/ZRbtjQiI+6LzPADL5qEZzkma1HJ6aenXdzjg
WpTYkKhZFuiXa/w7l9rAETtLBiV8JJ59q0pfZvl6isyvv68CAwEAATANBgkqhkiG9w0BAQsFAAOCAQEAwqq9iHiRKuE2NarHg4nL
WZPPcLxVtNNRuBj8ziqwSCAuPqCGKIprfYn85KatgkNI/5IqHgWNdgBHQGxIIIbkZhvzXp4RLyJbU4MJC7i5zPyLwJV5tspPc5KF
V6d5cJv+/f4M34Tdo42pi29fL9Qt895KlZzbdCWm/i87nhY9WnCxp++IFPCXwbvtl3/Qrq0+ZQW2ihBFK1LDOyi/ggVXehFZ2IOH
8gNsQLUi3yWLHk4qoaKAa3v+Boy93PQ93cdYR8kAaaGvzASvROSXvJyzBhxN/06PgkBs4foAy4FMxgQh88X/gBNXM+gxKP4fPnpl
aXVxsm4Yo87scGabGgIrZw==
</X509Certificate></X509Data></KeyInfo></KeyDescriptor>
<SingleSignOnService Binding="urn:oasis:names:tc:SAML:2.0:bindings:HTTP-POST" Location="{ENTITY}/in"/>
</IDPSSODescriptor></EntityDescriptor>"""
