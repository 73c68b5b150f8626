// Package testcert makes certificates for tests.
package testcert

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/rsa"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"net"
	"os"
	"testing"
	"time"
)

// Cert is a certificate with its key.
type Cert struct {
	tls.Certificate
	CertPEM, KeyPEM string
}

// Options describe a certificate. The zero value is self-signed, ECDSA, and valid for 90 days.
type Options struct {
	CommonName          string
	Names               []string // host names and addresses
	Issuer              *Cert
	RSA                 bool
	NotBefore, NotAfter time.Time
}

// For returns a self-signed certificate for the names.
func For(t testing.TB, names ...string) *Cert {
	t.Helper()
	return New(t, Options{CommonName: names[0], Names: names})
}

// New is Make for a test.
func New(t testing.TB, o Options) *Cert {
	t.Helper()
	c, err := Make(o)
	if err != nil {
		t.Fatal(err)
	}
	return c
}

// Make returns a certificate that can serve a server, a client or an issuer.
func Make(o Options) (_ *Cert, err error) {
	var key crypto.Signer
	if o.RSA {
		key, err = rsa.GenerateKey(rand.Reader, 2048)
	} else {
		key, err = ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	}
	if err != nil {
		return nil, err
	}
	if o.NotAfter.IsZero() {
		o.NotAfter = time.Now().AddDate(0, 0, 90)
	}
	if o.NotBefore.IsZero() {
		o.NotBefore = o.NotAfter.AddDate(-1, 0, 0)
	}
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: o.CommonName}, NotBefore: o.NotBefore, NotAfter: o.NotAfter,
		IsCA: o.Issuer == nil, BasicConstraintsValid: true,
	}
	for _, name := range o.Names {
		if ip := net.ParseIP(name); ip != nil {
			template.IPAddresses = append(template.IPAddresses, ip)
		} else {
			template.DNSNames = append(template.DNSNames, name)
		}
	}
	parent, signer := template, crypto.PrivateKey(key)
	if o.Issuer != nil {
		parent, signer = o.Issuer.Leaf, o.Issuer.PrivateKey
	}
	der, err := x509.CreateCertificate(rand.Reader, template, parent, key.Public(), signer)
	if err != nil {
		return nil, err
	}
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	c := &Cert{
		CertPEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		KeyPEM:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}
	c.Certificate, err = tls.X509KeyPair([]byte(c.CertPEM), []byte(c.KeyPEM))
	return c, err
}

// Save writes the certificate and its key to one file, as "crt" wants them, and returns path.
func (c *Cert) Save(t testing.TB, path string) string {
	t.Helper()
	if err := os.WriteFile(path, []byte(c.CertPEM+c.KeyPEM), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

// Trust returns the settings of a client that trusts c alone and asks for its common name.
func (c *Cert) Trust(protocols ...string) *tls.Config {
	roots := x509.NewCertPool()
	roots.AddCert(c.Leaf)
	return &tls.Config{RootCAs: roots, ServerName: c.Leaf.Subject.CommonName, NextProtos: protocols}
}
