package devicekey

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/x509"
	"errors"
	"fmt"
)

// System returns the signer whose keys the operating system protects: the login Keychain.
func System() (Signer, error) {
	security, err := loadSecurity()
	return keychain{security}, err
}

type keychain struct{ *security }

func (keychain) Class() string { return "os_protected_nonextractable" }

func (k keychain) Create(id string) ([]byte, error) {
	defer k.releaseAll()
	private := k.dictionary(k.constant("kSecAttrIsPermanent"), k.constant("kCFBooleanTrue"),
		k.constant("kSecAttrIsExtractable"), k.constant("kCFBooleanFalse"),
		k.constant("kSecAttrApplicationTag"), k.data([]byte(id)))
	var failure ref
	key := k.own(k.createRandomKey(k.dictionary(
		k.constant("kSecAttrKeyType"), k.constant("kSecAttrKeyTypeECSECPrimeRandom"),
		k.constant("kSecAttrKeySizeInBits"), k.number(256),
		k.constant("kSecAttrIsExtractable"), k.constant("kCFBooleanFalse"),
		k.constant("kSecAttrLabel"), k.text("cx-remote device key"),
		k.constant("kSecPrivateKeyAttrs"), private), &failure))
	if key == 0 {
		return nil, k.failed("create a key", failure)
	}
	// The class is declared only once the Keychain has refused to give the key out.
	if k.own(k.copyExternalRepresentation(key, &failure)) != 0 {
		return nil, errors.Join(errors.New("the Keychain made a key that can be extracted"), k.Delete(id))
	}
	k.own(failure)
	publicKey := k.own(k.copyPublicKey(key))
	if publicKey == 0 {
		return nil, errors.New("the Keychain gives no public key")
	}
	point := k.own(k.copyExternalRepresentation(publicKey, &failure))
	if point == 0 {
		return nil, k.failed("read the public key", failure)
	}
	public, err := ecdsa.ParseUncompressedPublicKey(elliptic.P256(), k.bytes(point))
	if err != nil {
		return nil, err
	}
	return x509.MarshalPKIXPublicKey(public)
}

func (k keychain) Sign(id string, message []byte) ([]byte, error) {
	defer k.releaseAll()
	var key, failure ref
	if status := k.itemCopyMatching(k.query(id, k.constant("kSecReturnRef"), k.constant("kCFBooleanTrue")), &key); status != 0 {
		return nil, fmt.Errorf("find the device key in the Keychain: status %d; unlock the login Keychain, or run cx-remote enroll --again", status)
	}
	signature := k.own(k.createSignature(k.own(key), k.constant("kSecKeyAlgorithmECDSASignatureMessageX962SHA256"), k.data(message), &failure))
	if signature == 0 {
		return nil, k.failed("sign", failure)
	}
	return k.bytes(signature), nil
}

func (k keychain) Delete(id string) error {
	const notFound = -25300
	defer k.releaseAll()
	if status := k.itemDelete(k.query(id)); status != 0 && status != notFound {
		return fmt.Errorf("delete the device key from the Keychain: status %d", status)
	}
	return nil
}

func (k keychain) query(id string, more ...ref) ref {
	return k.dictionary(append(more, k.constant("kSecClass"), k.constant("kSecClassKey"),
		k.constant("kSecAttrKeyClass"), k.constant("kSecAttrKeyClassPrivate"),
		k.constant("kSecAttrApplicationTag"), k.data([]byte(id)))...)
}
