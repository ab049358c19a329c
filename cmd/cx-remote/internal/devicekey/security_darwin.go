package devicekey

import (
	"fmt"
	"unsafe"

	"github.com/ebitengine/purego"
)

// ref is a reference to a Core Foundation object.
type ref uintptr

// security is the part of Apple's Security and Core Foundation frameworks that keys need,
// called without cgo. It is not safe for concurrent use.
type security struct {
	library uintptr
	owned   []ref

	createRandomKey            func(parameters ref, failure *ref) ref
	copyPublicKey              func(key ref) ref
	copyExternalRepresentation func(key ref, failure *ref) ref
	createSignature            func(key, algorithm, message ref, failure *ref) ref
	itemCopyMatching           func(query ref, result *ref) int32
	itemDelete                 func(query ref) int32

	release          func(object ref)
	dataCreate       func(allocator ref, bytes *byte, length int) ref
	dataLength       func(data ref) int
	dataBytes        func(data ref) *byte
	numberCreate     func(allocator ref, kind int, value *int32) ref
	stringCreate     func(allocator ref, text string, encoding uint32) ref
	dictionaryCreate func(allocator ref, capacity int, keyCallbacks, valueCallbacks uintptr) ref
	dictionarySet    func(dictionary, key, value ref)
	errorCode        func(failure ref) int
	copyMemory       func(to *ref, from uintptr, size uintptr) uintptr
}

func loadSecurity() (*security, error) {
	// A search of this library goes on into those that it links, Core Foundation and libSystem among them.
	library, err := purego.Dlopen("/System/Library/Frameworks/Security.framework/Security", purego.RTLD_NOW)
	if err != nil {
		return nil, err
	}
	s := &security{library: library}
	for name, function := range map[string]any{
		"SecKeyCreateRandomKey": &s.createRandomKey, "SecKeyCopyPublicKey": &s.copyPublicKey,
		"SecKeyCopyExternalRepresentation": &s.copyExternalRepresentation, "SecKeyCreateSignature": &s.createSignature,
		"SecItemCopyMatching": &s.itemCopyMatching, "SecItemDelete": &s.itemDelete,
		"CFRelease": &s.release, "CFDataCreate": &s.dataCreate, "CFDataGetLength": &s.dataLength,
		"CFDataGetBytePtr": &s.dataBytes, "CFNumberCreate": &s.numberCreate, "CFStringCreateWithCString": &s.stringCreate,
		"CFDictionaryCreateMutable": &s.dictionaryCreate, "CFDictionarySetValue": &s.dictionarySet,
		"CFErrorGetCode": &s.errorCode, "memcpy": &s.copyMemory,
	} {
		address, err := purego.Dlsym(library, name)
		if err != nil {
			return nil, err
		}
		purego.RegisterFunc(function, address)
	}
	return s, nil
}

// symbol returns the address of a name that every supported macOS has.
func (s *security) symbol(name string) uintptr {
	address, err := purego.Dlsym(s.library, name)
	if err != nil {
		panic(err)
	}
	return address
}

func (s *security) constant(name string) (value ref) {
	s.copyMemory(&value, s.symbol(name), unsafe.Sizeof(value))
	return value
}

// own keeps an object, which may be null, until releaseAll.
func (s *security) own(object ref) ref {
	if object != 0 {
		s.owned = append(s.owned, object)
	}
	return object
}

func (s *security) releaseAll() {
	for _, object := range s.owned {
		s.release(object)
	}
	s.owned = nil
}

func (s *security) dictionary(keysAndValues ...ref) ref {
	dictionary := s.own(s.dictionaryCreate(0, 0, s.symbol("kCFTypeDictionaryKeyCallBacks"), s.symbol("kCFTypeDictionaryValueCallBacks")))
	for i := 0; i < len(keysAndValues); i += 2 {
		s.dictionarySet(dictionary, keysAndValues[i], keysAndValues[i+1])
	}
	return dictionary
}

func (s *security) data(bytes []byte) ref {
	return s.own(s.dataCreate(0, unsafe.SliceData(bytes), len(bytes)))
}

func (s *security) bytes(data ref) []byte {
	return append([]byte(nil), unsafe.Slice(s.dataBytes(data), s.dataLength(data))...)
}

func (s *security) number(value int32) ref {
	const sInt32Type = 3
	return s.own(s.numberCreate(0, sInt32Type, &value))
}

func (s *security) text(text string) ref {
	const utf8Encoding = 0x08000100
	return s.own(s.stringCreate(0, text, utf8Encoding))
}

func (s *security) failed(action string, failure ref) error {
	if failure == 0 {
		return fmt.Errorf("the Keychain failed to %s", action)
	}
	return fmt.Errorf("the Keychain failed to %s: status %d", action, s.errorCode(s.own(failure)))
}
