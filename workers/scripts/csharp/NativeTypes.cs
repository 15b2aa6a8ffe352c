namespace PvsPortal
{
    using System;
    using System.Runtime.InteropServices;

    [StructLayout(LayoutKind.Sequential)]
    public struct UnicodeString
    {
        public ushort Length; // in bytes
        public ushort MaximumLength;
        public IntPtr Buffer;
    }

    [StructLayout(LayoutKind.Sequential)]
    public struct ObjectAttributes
    {
        public int Length;
        public IntPtr RootDirectory;
        public IntPtr ObjectName;
        public uint Attributes;
        public IntPtr SecurityDescriptor;
        public IntPtr SecurityQualityOfService;
    }

    [StructLayout(LayoutKind.Sequential)]
    public struct IoStatusBlock
    {
        public IntPtr Status;
        public IntPtr Information; // the number of bytes moved
    }

    // TOKEN_PRIVILEGES with one entry. A LUID is aligned to four bytes.
    [StructLayout(LayoutKind.Sequential, Pack = 4)]
    public struct TokenPrivilege
    {
        public int Count;
        public long Luid;
        public uint Attributes;
    }

    // A name, and perhaps a descriptor, held still in memory for the length of a call.
    internal sealed class NativeName : IDisposable
    {
        const int MaximumCharacters = 32767;
        const uint CaseInsensitive = 0x40;

        public UnicodeString Text;
        GCHandle characters, header, descriptor;

        public NativeName(string name)
        {
            if (name.Length > MaximumCharacters)
            {
                throw new Surprise("the name is longer than Windows allows");
            }
            characters = GCHandle.Alloc(name, GCHandleType.Pinned);
            Text.Length = Text.MaximumLength = (ushort)(name.Length * 2);
            Text.Buffer = characters.AddrOfPinnedObject();
        }

        public ObjectAttributes Under(IntPtr parent, uint attributes, byte[] security)
        {
            header = GCHandle.Alloc(Text, GCHandleType.Pinned);
            var target = new ObjectAttributes();
            target.Length = Marshal.SizeOf(typeof(ObjectAttributes));
            target.RootDirectory = parent;
            target.ObjectName = header.AddrOfPinnedObject();
            target.Attributes = CaseInsensitive | attributes;
            if (security != null)
            {
                descriptor = GCHandle.Alloc(security, GCHandleType.Pinned);
                target.SecurityDescriptor = descriptor.AddrOfPinnedObject();
            }
            return target;
        }

        public void Dispose()
        {
            characters.Free();
            if (header.IsAllocated) header.Free();
            if (descriptor.IsAllocated) descriptor.Free();
        }
    }
}
